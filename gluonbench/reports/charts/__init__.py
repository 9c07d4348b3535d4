"""The charts of a report. chart.py describes one, drawing.py draws it, and each other module makes a kind."""
