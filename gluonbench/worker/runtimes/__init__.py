"""MXNet itself: importing it, its versions and its errors."""
