import ast
import csv
import json
import shlex
import tomllib
from xml.etree import ElementTree

import pytest
import yaml
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.placement.scene import place
from situate.targets.render import Renderer
from situate.targets.settings import TargetSettings
from tests.placement.cases import case

ITEMS = "room: Room; robot: Robot; child: Child; n: Noise"
ODD = "=a \"b\" 'c' <d> & $(e) \\ \n\t猫😀\x85"


def render(folder, templates, name="own", test="t", **settings):
    (folder / "mine").mkdir(exist_ok=True)
    for file, text in templates.items():
        (folder / "mine" / file).write_text(text, encoding="utf-8")
    settings = {"catalogue": {"Thing": "body"}, "templates": "mine" if templates else None, **settings}
    renderer = Renderer(case(ITEMS)[0], name, {name: TargetSettings(**settings)}, folder / "situate.toml")
    return renderer.render(replace(place(*case(ITEMS), 0), test=test))


@pytest.mark.parametrize(
    ("file", "template", "read"),
    [
        ("a.xml", '<a b="{{ test }}"/>', lambda text: ElementTree.fromstring(text).get("b")),
        ("a.json", "[{{ test }}]", lambda text: json.loads(text)[0]),
        ("a.yaml", "a: {{ test }}", lambda text: yaml.safe_load(text)["a"]),
        ("a.toml", "a = {{ test }}", lambda text: tomllib.loads(text)["a"]),
        ("a.sh", "echo {{ test }}", lambda text: shlex.split(text)[1]),
        ("a.py", "{{ test }}", ast.literal_eval),
        ("a.csv", "{{ test }},1", lambda text: next(csv.reader([text]))[0].partition("'")[2]),
        ("a.txt", "{{ test }}", str),
        ("b.json", "{% macro m(x) %}[{{ x }}]{% endmacro %}{{ m(test ~ '') }}", lambda text: json.loads(text)[0]),
    ],
)
def test_text_stays_text_in_each_format(tmp_path, file, template, read):
    assert read(render(tmp_path, {f"{file}.j2": template}, test=ODD)[file]) == ODD


def test_small_numbers_stay_numbers_in_yaml(tmp_path):
    text = render(tmp_path, {"a.yaml.j2": "[{{ 0.00001 }}, {{ [0.00002, {'a': '1e-05'}] }}]"})["a.yaml"]
    assert yaml.safe_load(text) == [1e-5, [2e-5, {"a": "1e-05"}]]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ objcts }}", "did you mean 'objects'"),
        ("{{ subject.colour }}", "colour"),
        ("{{ [subject.colour] }}", "colour"),
        ("{{ subject.__class__.__mro__ }}", "unsafe"),
        ("{{ warn.__self__ }}", "unsafe"),
        ("{% include '../situate.toml' %}", "no template"),
        ("{% for %}", "Expected an expression"),
        ("{{ 1 / 0 }}", "division by zero"),
    ],
)
def test_a_fault_in_a_template_is_an_error_at_its_line(tmp_path, template, message):
    (tmp_path / "situate.toml").touch()
    with pytest.raises(InputError, match=rf"(?s)a\.txt\.j2:2: error: .*{message}"):
        render(tmp_path, {"a.txt.j2": "\n" + template})


def test_a_class_inherits_its_type_and_each_parameter(tmp_path):
    catalogue = {"Robot": "r", "Person": {"type": "actor", "skin": "grey", "size": 2}, "Child": {"size": 1}}
    template = "{{ by_id.child.model }} {{ by_id.child.parameters|dictsort }} [{{ by_id.n.model }}]"
    text = render(tmp_path, {"a.txt.j2": template}, catalogue=catalogue)["a.txt"]
    assert text == "actor [('size', 1), ('skin', 'grey')] []"


@pytest.mark.parametrize(
    ("catalogue", "message"),
    [
        ({"Robot": "primitive"}, "no simulator type stands for the class 'Child'"),
        ({"Robt": "primitive"}, "did you mean 'Robot'"),
        ({"Thing": "primitiv"}, "did you mean 'primitive'"),
        ({"Thing": "primitive", "Robot": {"hight": 1}}, "did you mean 'height'"),
        ({"Thing": {"type": "primitive", "height": "1 m"}}, "must be a number"),
        ({"Thing": {"type": "primitive", "height": float("nan")}}, "must be a number"),
        ({"Thing": {"type": "primitive", "colour": ["red"]}}, "must be a list of 3"),
    ],
)
def test_a_fault_in_the_catalogue_is_explained(tmp_path, catalogue, message):
    with pytest.raises(InputError, match=message):
        render(tmp_path, {}, "gazebo", catalogue=catalogue)


@pytest.mark.parametrize(("name", "extends"), [("gazebo", None), ("lab", "gazebo")])
def test_a_template_extends_the_built_in_one(tmp_path, name, extends):
    templates = {
        "world.sdf.j2": "{% extends 'gazebo/world.sdf.j2' %}{% block extra %}{% include '_fog.j2' %}{% endblock %}",
        "_fog.j2": "<fog>{{ parameters.fog }}</fog>",
    }
    files = render(tmp_path, templates, name, extends=extends, catalogue={}, parameters={"fog": "<thick>"})
    world = ElementTree.fromstring(files.pop("world.sdf"))
    assert world.findtext(".//fog") == "<thick>" and world.find(".//model[@name='robot']") is not None and not files
