"""Computing on secret shares. The only package that imports MPyC."""
