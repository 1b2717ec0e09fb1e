import runpy

import pytest
from ansible.errors import AnsibleFilterError

from fobprint_trainer.shipped import shipped

PLUGIN = shipped("ansible") / "roles/fobprint_broker/filter_plugins/mosquitto.py"
passwords = runpy.run_path(str(PLUGIN))["mosquitto_passwords"]


def test_a_line_end_is_no_part_of_a_password():
    assert passwords({"van": "secret\n"}, "x") == passwords({"van": "secret"}, "x")
    assert passwords({"van": "secret "}, "x") != passwords({"van": "secret"}, "x")


@pytest.mark.parametrize(
    ("logins", "cause"),
    [
        ({"van": "secret", "truck": "secret\n"}, "van and truck share a password"),
        ({"van": 1234}, "in quotes"),
        ({"van": ""}, "needs a password"),
        ({"van\nuser truck": "secret"}, "a name takes"),
        ({"+": "secret"}, "a name takes"),
    ],
)
def test_logins_that_would_weaken_the_acl_are_refused(logins, cause):
    with pytest.raises(AnsibleFilterError, match=cause) as error:
        passwords(logins, "x")
    assert "secret" not in str(error.value)
