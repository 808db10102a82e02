"""`python -m protocols.mine`, with MPyC's array comparison in the place of ours."""

from functools import reduce
from operator import mul
from typing import Any

from protocols.mine import MiningJob
from protocols.running.command import main
from protocols.running.job import Context, Outcome


class OnMpyc(MiningJob):
    module = "benchmarks.mine_on_mpyc"

    async def run(self, context: Context) -> Outcome:
        from protocols.shares import comparison

        def all_hold(runtime: Any, margins: Any) -> Any:
            signs = (1 - runtime.np_sgn(m, l=bits, LT=True) if m.size else m for m, bits in margins)
            verdicts = reduce(mul, signs)

            async def exchange() -> Any:
                shares = await runtime.gather(verdicts)
                return (await runtime._join_shares(shares, runtime.threshold)).astype(bool)

            return comparison.Verdicts(verdicts.shape, exchange, verdicts, type(verdicts))

        context.party.runtime._rerandomised = lambda products: products  # it would slow MPyC down
        comparison.all_hold = all_hold
        comparison.as_integers = lambda runtime, verdicts: verdicts.shares
        return await super().run(context)


if __name__ == "__main__":
    main(OnMpyc())
