import subprocess
import sys
from importlib import import_module

import pytest

from autometrics.moved import MovedFinder
from autometrics.moved.table import MOVED

FILES = {
    "shop/__init__.py": "",
    "shop/store/__init__.py": "",
    "shop/store/shelf.py": "__all__ = ['stack']\ndef stack(): ...",
    "shop/store/till.py": "def ring(): ...\ndef refund(): ...",
    "shop/staff/__init__.py": "",
    "shop/staff/hiring.py": "def hire(): ...",
}
TABLE = {
    "shop.keeping": "shop.store",
    "shop.keeping.rack": "shop.store.shelf",
    "shop.keeping.rack:ring": "shop.store.till",
    "shop.keeping.rack:give_back": "shop.store.till:refund",
    "shop.staff:hire": "shop.staff.hiring",
}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", [MovedFinder(TABLE), *sys.meta_path])
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
        del sys.modules[name]


def test_a_moved_package_and_its_modules_are_the_new_ones(shop):
    from shop.keeping import rack

    assert rack is import_module("shop.store.shelf")
    assert rack.__spec__.name == "shop.store.shelf"
    assert import_module("shop.keeping.till") is import_module("shop.store.till")


def test_a_split_module_offers_all_its_old_names(shop):
    names = {}
    exec("from shop.keeping.rack import *", names)

    assert set(names) - {"__builtins__"} == {"stack", "ring", "give_back"}
    assert names["give_back"] is import_module("shop.store.till").refund


def test_a_module_that_became_a_package_loads_a_name_only_when_asked(shop):
    staff = import_module("shop.staff")

    assert "shop.staff.hiring" not in sys.modules
    assert staff.hire is sys.modules["shop.staff.hiring"].hire


def test_what_never_existed_still_fails(shop):
    with pytest.raises(ImportError):
        from shop.staff import fire  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        import_module("shop.keeping.cellar")


def test_every_line_of_the_table_leads_somewhere():
    for old, new in MOVED.items():
        module, _, names = old.partition(":")
        target, _, renamed = new.partition(":")
        for name in names.split():
            assert getattr(import_module(module), name) is getattr(import_module(target), renamed or name)
        assert names or import_module(module) is import_module(target)


@pytest.mark.parametrize("package", ["annotation", "evalsite"])
def test_each_package_brings_the_table_and_nothing_else(package):
    code = f"import sys, {package}; print(*(m for m in sys.modules if m.startswith(('autom', 'django'))))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    assert sorted(loaded.split()) == ["autometrics", "autometrics.moved", "autometrics.moved.table"]
