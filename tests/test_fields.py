"""The fields of `Party`'s secure integers."""

from protocols.shares import shamir
from protocols.shares.arrays import integer_field


def test_wide_fields_have_room_and_primes_that_suit_our_kernels():
    """Making a field tests its modulus for primality."""
    for bits in range(900, 3020, 100):
        field = integer_field(bits, parties=3)
        assert 44 <= field.order.bit_length() - bits < 44 + 128
        assert shamir.suits(field) and field.order % 4 == 3
