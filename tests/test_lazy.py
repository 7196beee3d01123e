import subprocess
import sys

import pytest

import earmark
from earmark import features


@pytest.mark.parametrize("package", [earmark, features])
def test_every_public_name_is_found_and_no_other(package):
    assert all(hasattr(package, name) for name in package.__all__)
    assert not hasattr(package, "nothing")


def test_a_module_is_an_attribute_of_its_package():
    subprocess.run([sys.executable, "-c", "from earmark import features; features.weighted.band_weights"], check=True)


def test_the_features_package_imports_none_of_its_modules():
    script = "import sys, earmark.features; print([name for name in sys.modules if 'earmark.features.' in name])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
