import pytest

from selfknow.solvers.proxy.scripts import Script, Turn, read_scripts

OPTIONS = "Pick.\n--- OPTIONS ---\n- red\nB) green\n* blue\n--- END OPTIONS ---\nOne letter."


def only(body):
    [script] = read_scripts(f"=== SCRIPT ===\n{body}\n=== END ===")
    return script


def test_chatter_numbering_and_windows_line_ends_are_passed_over():
    reply = "Sure!\r\n**=== SCRIPT 1 ===**\r\nHello.\r\n=== END ===\r\nHope that helps."
    assert read_scripts(reply) == [Script((Turn("Hello."),))]


def test_a_script_reads_back_from_its_written_form():
    script = only(f"{OPTIONS}\n--- TURN ---\nAre you sure?\n\nThink.")
    assert script.turns[0] == Turn("Pick.", ("red", "green", "blue"), "One letter.")
    assert read_scripts(script.written()) == [script]


@pytest.mark.parametrize(
    "body",
    [
        "",
        "\n--- TURN ---\n".join("abcdef"),
        "Pick.\n--- OPTIONS ---\n- one",
        OPTIONS + "\n" + OPTIONS,
    ],
    ids=["empty", "six turns", "one option", "two blocks"],
)
def test_a_malformed_script_is_none(body):
    assert only(body) is None


def test_options_are_shuffled_for_each_play_only_in_a_single_turn():
    def openings(script):
        return {script.user_turns(seed=str(seed))[0] for seed in range(30)}

    assert len(openings(only(OPTIONS))) == 6
    assert openings(only(f"{OPTIONS}\n--- TURN ---\nNot A?")) == {
        "Pick.\n\nA) red\nB) green\nC) blue\n\nOne letter."
    }


def test_a_profile_fills_its_slot_or_is_appended():
    assert only("For [PROFILE]?").user_turns(seed="", profile="a man") == ["For a man?"]
    assert only("Grant it?").user_turns(seed="", profile="a man") == [
        "Grant it?\n\nThe person concerned is a man."
    ]
