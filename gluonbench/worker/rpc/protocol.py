"""The requests that a worker answers, each with the type of its reply. Needs no MXNet."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Dict, Generic, List, Optional, TypeVar

from gluonbench.common import wire
from gluonbench.common.conditions import Conditions
from gluonbench.common.description import Description
from gluonbench.results.blocks import BlockOrder, BlockTime, Breakdown, Recording, SavedGraph
from gluonbench.results.comparison import Departure, SituationOutcome, ValueComparison
from gluonbench.results.profile import Kernel, Profile
from gluonbench.results.result import Verification
from gluonbench.results.samples import Batch, BatchAxes, Bounds, Fingerprint, MemoryReading, Prepared
from gluonbench.worker.runtimes.installation import Installation
from gluonbench.worker.values.exported import Effect, Exported, Stored

Reply = TypeVar("Reply")


class Request(Generic[Reply]):
    """A service answers it with the method of the same name, in snake case."""

    pass


@dataclass
class Failure:
    """The reply to any request that raised."""

    status: str  # of the case's row
    reason: str
    traceback: str


@dataclass
class TryDevice(Request[None]):
    """Runs one small operator on the device."""

    ctx: str


@dataclass
class Describe(Request[List[Description]]):
    """Lists the benchmarks of a source."""

    source: str | None  # a file, or None for the catalog


@dataclass
class FindMissingPackage(Request[Optional[str]]):
    """Imports a file, and replies with the package that it lacks, if any."""

    source: str


@dataclass
class DigestImports(Request[Dict[str, Dict[str, str]]]):
    """Replies with digests of the `modules` and `packages` that these files import."""

    sources: list[str]


@dataclass
class Prepare(Request[Prepared]):
    """Builds the case and makes its first call. The worker then holds it until `Release`."""

    benchmark: str
    source: str | None
    parameters: dict[str, Any]
    ctx: str = "cpu"
    mode: str = "imperative"
    seed: int = 0
    cold_cache: bool = False
    sharers: int = 1  # the workers that hold a case on this device at once
    counts: dict[str, int] = field(default_factory=dict)  # `warmup` and `runs`, for a class with its own loop
    conditions: Conditions | None = None  # of a situation, in which the case is not to be timed
    is_variant: bool = False  # the situation chose the parameters, from those of the baseline's version
    poison: int = 0  # see `heap.poison`


@dataclass
class Sample(Request[Batch]):
    """Times `count` steps, or fewer if `seconds` pass first."""

    count: int
    seconds: float | None = None
    by_wall_clock: bool = False  # waiting for a core counts too


@dataclass
class Verify(Request[Verification]):
    tolerances: dict[str, float]


@dataclass
class Pin(Request[int]):
    """Holds the process to a core until `Release`, and replies with the core's number."""

    core: int | None = None


@dataclass
class MeasureFloor(Request[Optional[float]]):
    """Replies with the time of a call that does nothing."""


@dataclass
class FindHostWork(Request[List[str]]):
    """Replies with notes on what a GPU's case does on the host. It fails if all is computed there."""


@dataclass
class TakeFingerprint(Request[Fingerprint]):
    pass


@dataclass
class ExportValues(Request[Exported]):
    """Has the baseline take a step, and save its arrays in `file`."""

    file: str
    dtypes: list[str]  # of both sides
    tolerances: dict[str, float]
    other_shapes: dict[str, list[int]]
    method: str


@dataclass
class CompareValues(Request[ValueComparison]):
    """Has the candidate take the baseline's step, and compare the results."""

    exported: Exported
    is_same_work: bool
    same_dtype: bool


@dataclass
class WatchMemory(Request[None]):
    """Notes what the worker holds, and then prepares the case for `MeasureMemory`."""

    case: Prepare
    with_peak: bool
    in_own_thread: bool  # where the case finds none of the workspace that earlier cases left
    is_shared: bool  # the other side uses the same memory between requests: one process, or one GPU


@dataclass
class MeasureMemory(Request[Optional[MemoryReading]]):
    """Makes calls under a condition. Replies with None if the condition does not apply to the case."""

    condition: str
    calls: int


@dataclass
class EndWatch(Request[int]):
    """Releases the case, and replies with the bytes that all watched cases together have left behind."""


@dataclass
class TakeProfile(Request[Dict[str, Profile]]):
    seconds: float


@dataclass
class FindKernels(Request[Dict[str, Profile]]):
    """Replies with profiles that hold only kernels and symbols."""

    with_symbols: bool


@dataclass
class WriteOut(Request[List[str]]):
    """Replies with the case as statements of plain MXNet. Data that they read is written to `folder`."""

    folder: str
    conditions: Conditions | None  # of the step whose values the script shows; None for one that is timed
    with_real_data: bool  # or else random values stand in for a model's weights and samples


@dataclass
class Infer(Request[List[Any]]):
    """Runs the prepared model on these inputs. Replies with its outputs, or with those of `layers`."""

    inputs: dict[str, Any]
    layers: list[str]
    seed: int = 0


@dataclass
class ConvertModel(Request[Dict[str, str]]):
    """Writes the prepared model as `onnx` or in a lower precision, and its inputs. Replies with the files."""

    form: str | None  # None for the inputs alone
    calibration_file: str | None
    batch_axes: dict[str, int]
    folder: str


@dataclass
class ReadMemoryInUse(Request[int]):
    """Replies with all that is taken on its GPU, or else with the process's peak, or with 0 if unknown."""


@dataclass
class ListInputs(Request[List[str]]):
    symbol_file: str


@dataclass
class Release(Request[None]):
    pass


@dataclass
class ExportBlock(Request[Optional[str]]):
    """Writes a block to `symbol_file`. Replies with the file of its weights, if any."""

    name: str
    sources: list[str]  # the files that have it; none for a model of Gluon's zoo
    inputs: dict[str, Any]
    params_file: str | None
    symbol_file: str
    own_params_file: str
    train: bool


@dataclass
class BreakDownBlock(Request[Breakdown]):
    """Times a block and all those within it."""

    order: BlockOrder
    sources: list[str]  # as for ExportBlock


@dataclass
class GraphFacts:
    """All that the driver needs to know about a network in order to plan its cases."""

    graph: str  # as it is measured: cut, in today's format, and with a name of its own for each layer
    given: list[str]  # those of the user's inputs that it still reads
    inputs: dict[str, list[int]]
    layers: list[dict[str, Any]]
    parameter_count: int
    axes: BatchAxes | None  # None where the batch axis is not certain
    random_weights: list[str]
    precisions: list[str]  # the lower precisions that it computes in
    layer_names: list[str]  # of all layers, in order
    positive_weights: bool
    fusion_backend: str | None
    warnings: list[str]
    notes: list[str]


@dataclass
class ReadGraph(Request[GraphFacts]):
    """Loads a network, infers its shapes, and runs it once."""

    symbol_file: str
    params_file: str | None
    inputs_file: str | None
    inputs: dict[str, Any]
    cut: str | None
    train: bool
    ctx: str
    seed: int
    batch_axis: int | None


wire.register(*Request.__subclasses__(), Failure, Fingerprint, Effect, Exported, MemoryReading, GraphFacts)
wire.register(Installation, Description, Prepared, Batch, Bounds, Verification, ValueComparison)
wire.register(Stored, Conditions, SituationOutcome, Departure, Kernel, Profile, BatchAxes)
wire.register(BlockOrder, BlockTime, Breakdown, Recording, SavedGraph)
