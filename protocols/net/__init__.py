"""Links between parties: connecting, TLS, agreement and faults. No MPyC and no mining."""
