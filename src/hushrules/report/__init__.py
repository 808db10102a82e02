"""Results for people: terminal text, files and pages."""
