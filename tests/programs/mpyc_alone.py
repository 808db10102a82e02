"""`python -m protocols.mine`, in which any use of our own kernels fails the run."""

from protocols.mine import MiningJob
from protocols.running import command
from protocols.shares import bits, shamir


class Job(MiningJob):
    module = "programs.mpyc_alone"


del shamir.split, shamir.recombine, bits.share, bits.join
command.main(Job())
