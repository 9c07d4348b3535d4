"""The HTML report: charts drawn by Matplotlib, a table built in the browser, and Jinja around them."""
