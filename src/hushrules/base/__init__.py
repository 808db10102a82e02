"""What every other package needs: errors, limits, text, files and array types."""
