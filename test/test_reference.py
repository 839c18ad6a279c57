"""docs/reference says what the code does."""

import pytest

from ferris_bridge.core.control.shield_stage import SERVICES as OF_THE_SHIELD
from ferris_bridge.core.schema import Positive, Section
from ferris_bridge.ros.services import SERVICES
from reference.sections import Sections


def test_the_reference_is_up_to_date():
    pytest.importorskip("rclpy")
    from reference.pages import FOLDER, pages

    stored = {file.name: file.read_text(encoding="utf-8") for file in FOLDER.glob("*.md")}
    assert stored == pages(), "run `make reference`"


def test_a_key_without_a_description_is_refused():
    class Winch(Section):
        speed_mps: Positive = 0.2

    with pytest.raises(ValueError, match="`speed_mps` has no description"):
        Sections().whole(Winch)


def test_the_table_of_services_has_the_shields():
    assert {name for name, each in SERVICES.items() if each.node == "shield"} == set(OF_THE_SHIELD)
