import pytest

from gluonbench.cases.suites.syntax.text_file import read_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WESTERN = ["Größe", "ÄÖÜ", "café", "„groß“", "8\u00d73", "€5", "5 µs", "±1%"]
OTHER = ["\u22121", "≤5 ms", "a→b", "卷积"]


@pytest.mark.parametrize("word", WESTERN + OTHER)
def test_a_table_with_few_words_is_read_in_every_encoding(tmp_path, word):
    path = tmp_path / "s.csv"
    for encoding in UNICODE + ["cp1252"] * (word in WESTERN):
        for rows in (1, 2, 30):
            text = "data,notes\n" + f"8x3,{word}\n" * rows
            path.write_bytes(text.encode(encoding))
            assert read_text(path) == text, encoding
