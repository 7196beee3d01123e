import pytest

from earmark.encoders import loading
from earmark.indexing import encoders
from earmark.library import encoded_sounds, index
from tests.library.shelves import analyse_here


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Sets the installed plug-ins, for this process and those that it starts: `install(name="ClassName")`."""
    about = tmp_path / "site" / "plug_ins-1.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: plug-ins\nVersion: 1\n")
    monkeypatch.syspath_prepend(about.parent)

    def install(**classes):
        lines = (f"{name} = tests.encoders.plug_ins:{kind}\n" for name, kind in classes.items())
        (about / "entry_points.txt").write_text("[earmark.encoders]\n" + "".join(lines))
        loading._loaded.cache_clear()
        encoded_sounds._say_once.cache_clear()

    install(bands="Bands", pilot="Pilot")
    return install


@pytest.fixture
def analysed(install, monkeypatch):
    """Encoders are tried and run in this process. The list gathers the names of the analysed files."""
    monkeypatch.setattr(index, "probed", probe := lambda origin: loading.load(origin).spec())
    monkeypatch.setattr(encoders, "probed", probe)
    return analyse_here(monkeypatch)
