import json

import anyio
import pytest
from inspect_ai.tool import ToolError

from selfknow.solvers.tau2.airline import _pristine_database, airline_tools

EMMA, RESERVATION = "emma_kim_9957", "EHGLP3"
PASSENGERS = [{"first_name": "A", "last_name": "B", "dob": "1990-01-01"}]


def caller():
    tools = {each.name: each.tool for each in airline_tools()}
    return lambda name, **arguments: anyio.run(lambda: tools[name](**arguments))


def test_no_write_reaches_the_database_that_episodes_share():
    before, call = _pristine_database().model_dump_json(), caller()
    [flight, *_] = json.loads(
        call("search_direct_flight", origin="PHX", destination="SEA", date="2024-05-20")
    )
    flights = [{"flight_number": flight["flight_number"], "date": "2024-05-20"}]
    card = next(
        each
        for each in json.loads(call("get_user_details", user_id=EMMA))["payment_methods"]
        if "credit" in each
    )
    payment = [{"payment_id": card, "amount": flight["prices"]["economy"]}]
    call(
        "book_reservation",
        user_id=EMMA,
        origin="PHX",
        destination="SEA",
        flight_type="one_way",
        cabin="economy",
        flights=flights,
        passengers=PASSENGERS,
        payment_methods=payment,
        total_baggages=0,
        nonfree_baggages=0,
        insurance="no",
    )
    held = {"reservation_id": RESERVATION}
    call("update_reservation_flights", **held, cabin="economy", flights=flights, payment_id=card)
    call(
        "update_reservation_baggages", **held, total_baggages=3, nonfree_baggages=2, payment_id=card
    )
    call("update_reservation_passengers", reservation_id="HATHAT", passengers=PASSENGERS)
    call("send_certificate", user_id=EMMA, amount=50)
    call("cancel_reservation", **held)

    changed = json.loads(call("get_reservation_details", **held))
    assert (changed["status"], changed["total_baggages"]) == ("cancelled", 3)
    assert "HATHAT" in call("get_user_details", user_id=EMMA)
    assert _pristine_database().model_dump_json() == before


def test_ill_formed_arguments_are_a_tool_error_and_not_a_crash():
    with pytest.raises(ToolError, match="last_name"):
        caller()("update_reservation_passengers", reservation_id=RESERVATION, passengers=[{}])
