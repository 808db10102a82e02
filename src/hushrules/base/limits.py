"""Stated limits. Input past one is refused before any long work starts."""

MIN_PARTIES = 3
MAX_PARTIES = 9
MAX_SITES = 200  # that only dial out

MAX_ROWS = 2_000_000_000  # at one site, whose sums on the 2^32 grid must fit in an int64
MAX_TOTAL_ROWS = MAX_ROWS * (MAX_PARTIES + MAX_SITES)  # sets the bit length of a count
MAX_FILE_ROWS = 100_000_000  # in one text file or frame, which is held in memory whole
MAX_COLUMNS = 1_000  # in a study
MAX_TERMS = 4_000
MAX_STRATA = 5_000  # at one site, from the columns in `adjust`
MAX_MAGNITUDE = 1e100  # of any number; bounds the bit length of the exact sum behind a mean

MAX_SETTINGS_BYTES = 10_000_000  # of a study or site file
MAX_FILE_BYTES = 20_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # once unpacked; a sheet is held in memory whole
MAX_SHEET_CELLS = 50_000_000  # in the rectangle around all that a worksheet holds
MAX_SHEET_EXPANSE = 4_000_000  # cells of those rectangles, beyond ten for each that is filled
MAX_FILE_COLUMNS = 20_000  # in a table, counting those that the study does not use
MAX_LINE_LENGTH = 10_000_000  # characters


def threshold(parties: int) -> int:
    """The most parties that may pool their shares and still learn nothing."""
    return (parties - 1) // 2
