import anyio

from study._folder.spend import Ledger, Spend
from study._folder.storage import Storage
from study._runner.budget import Allowance, BudgetGate


def test_calls_in_flight_may_each_prove_as_dear_as_the_dearest_so_far(tmp_path):
    ledger = Ledger(Storage(str(tmp_path)), "ledger")
    gate = BudgetGate(ledger, Allowance(dollars=3.5, dearest_call=1.0))

    async def call(guess):
        expected = Spend(calls=1, dollars=guess)
        if await gate.admit(expected, margin=0):
            await anyio.sleep(0.01)
            gate.settle(expected, 0, Spend(calls=1, dollars=1.0))

    async def calls():
        async with anyio.create_task_group() as group:
            for guess in (0.1, 0.1, 0.1, 0.9, 0.9):
                group.start_soon(call, guess)

    anyio.run(calls)
    ledger.close()
    assert (ledger.total.calls, gate.exhausted) == (3, True)
