"""Programs for working on the project. They are not in the wheel."""
