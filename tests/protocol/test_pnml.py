import json
from functools import reduce

import pytest

from situate.base.diagnostic import InputError
from situate.commands.protocol import explore_net
from situate.protocol.pnml import read_pnml
from tests.yard import situate

DECLARATIONS = """
<namedsort id="C"><cyclicenumeration>
  <feconstant id="z" name="z"/><feconstant id="a" name="a"/><feconstant id="m" name="m"/>
  </cyclicenumeration></namedsort>
<namedsort id="R"><finiteintrange start="1" end="3"/></namedsort>
<namedsort id="B"><bool/></namedsort>
<namedsort id="CR"><productsort><usersort declaration="C"/><usersort declaration="R"/></productsort></namedsort>
<partition id="Halves"><usersort declaration="C"/>
  <partitionelement id="low" name="low">
    <useroperator declaration="z"/><useroperator declaration="a"/></partitionelement>
  <partitionelement id="high" name="high"><useroperator declaration="m"/></partitionelement></partition>
<variabledecl id="x" name="x"><usersort declaration="C"/></variabledecl>
<variabledecl id="m" name="m"><usersort declaration="R"/></variabledecl>
<namedoperator id="square"><parameter><variabledecl id="n"><natural/></variabledecl></parameter><def><mult>
  <subterm><variable refvariable="n"/></subterm><subterm><variable refvariable="n"/></subterm></mult>
  </def></namedoperator>
<namedoperator id="after"><parameter><variabledecl id="p"><usersort declaration="C"/></variabledecl></parameter>
  <def><successor><subterm><variable refvariable="p"/></subterm></successor></def></namedoperator>
"""
Z, A, M, LOW, HIGH = (f'<useroperator declaration="{name}"/>' for name in ("z", "a", "m", "low", "high"))
X, ALL = '<variable refvariable="x"/>', '<all><usersort declaration="C"/></all>'
YES, NO = '<booleanconstant value="true"/>', '<booleanconstant value="false"/>'
TWO = '<finiteintrangeconstant value="2"><finiteintrange start="1" end="3"/></finiteintrangeconstant>'


def op(tag, *parts):
    return f"<{tag}>{''.join(f'<subterm>{part}</subterm>' for part in parts)}</{tag.split()[0]}>"


def number(value):
    return f'<numberconstant value="{value}"><natural/></numberconstant>'


def nested(tag, term, depth):
    return reduce(lambda inner, _: op(tag, inner), range(depth), term)


def label(tag, term):
    return f"<{tag}><structure>{term}</structure></{tag}>"


def place(id, sort, marking=""):
    typed = label("type", f'<usersort declaration="{sort}"/>')
    return f'<place id="{id}">{typed}{marking and label("hlinitialMarking", marking)}</place>'


@pytest.fixture
def pnml(tmp_path):
    def write(page, head=""):
        declared = label("declaration", f"<declarations>{DECLARATIONS}</declarations>")
        text = f'{head}<pnml xmlns="urn:pnml"><net id="n"><page id="top">{page}</page>{declared}</net></pnml>'
        (tmp_path / "net.pnml").write_text(text)
        return tmp_path / "net.pnml"

    return write


@pytest.mark.parametrize(
    ("sort", "term", "tokens"),
    [
        ("C", op("add", op("numberof", number(2), A), ALL), {"z": 1, "a": 3, "m": 1}),
        ("C", op("subtract", ALL, op("numberof", number(2), A)), {"z": 1, "m": 1}),
        ("C", op("numberof", A, number(2)), {"a": 2}),
        ("C", op("subtract", ALL, A, M), {"z": 1}),
        ("R", op("predecessor", op("predecessor", TWO)), {3: 1}),
        ("C", op("scalarproduct", number(3), op("add", A, M)), {"a": 3, "m": 3}),
        ("C", '<empty><usersort declaration="C"/></empty>', {}),
        ("C", op("add", op("successor", M), op("predecessor", Z)), {"z": 1, "m": 1}),
        ("C", op('useroperator declaration="after"', Z), {"a": 1}),
        ("C", op("tuple", LOW), {"z": 1, "a": 1}),
        ("Halves", op('partitionelementof refpartition="Halves"', A), {"low": 1}),
        ("CR", op("tuple", ALL, TWO), {("z", 2): 1, ("a", 2): 1, ("m", 2): 1}),
        ("CR", op("tuple", HIGH, op("successor", TWO)), {("m", 3): 1}),
        ("R", op("cardinality", ALL), {3: 1}),
        ("R", op("cardinalityof", op("add", ALL, A), A), {2: 1}),
        ("R", op("mod", op("mult", TWO, op("addition", TWO, TWO)), op("subtraction", number(7), TWO)), {3: 1}),
        ("R", op("div", number(7), TWO), {3: 1}),
        ("B", op("add", op("contains", ALL, A), op("contains", A, ALL), op("ltp", LOW, HIGH)), {True: 2, False: 1}),
        ("B", op("add", op("imply", NO, NO), op("imply", YES, NO), op("not", YES)), {True: 1, False: 2}),
    ],
)
def test_terms_have_their_standard_values(pnml, sort, term, tokens):
    assert dict(read_pnml(pnml(place("p", sort, term))).places[0].initial) == tokens


@pytest.mark.parametrize(
    ("guard", "movers"),
    [
        (op("lessthan", X, A), 1),
        (op("lessthanorequal", X, M), 3),
        (op("greaterthan", X, Z), 2),
        (op("greaterthanorequal", X, M), 1),
        (op("and", op("inequality", X, A), op("or", op("equality", X, Z), NO)), 1),
        (op("equality", X, LOW), 2),
    ],
)
def test_guards_order_colours_as_they_are_declared(pnml, guard, movers):
    arc = f'<arc source="p" target="t">{label("hlinscription", X)}</arc>'
    net = pnml(f'{place("p", "C", ALL)}<transition id="t">{label("condition", guard)}</transition>{arc}')
    assert explore_net(net).states == str(2**movers)


def test_pages_references_and_weights_are_followed_on_the_command_line(pnml):
    net = pnml("""
        <place id="p"><initialMarking><text> 7 </text></initialMarking></place><transition id="t"/>
        <page id="inner"><referencePlace id="r1" ref="p"/><referencePlace id="r2" ref="r1"/>
          <referenceTransition id="rt" ref="t"/>
          <arc source="r2" target="rt"><inscription><text>2</text></inscription></arc>
          <arc source="p" target="t"/></page>
    """)
    assert json.loads(situate("protocol", "states", net, "--json").stdout) == {"version": 1, "states": "3"}


def test_an_inhibitor_arc_holds_a_transition_back(pnml):
    arc = '<arc source="p" target="t"><type value="inhibitor"/><inscription><text>4</text></inscription></arc>'
    assert explore_net(pnml(f'<place id="p"/><transition id="t"/><arc source="t" target="p"/>{arc}')).states == "5"


ONE_OF_A = op("numberof", number(1), A)
STEP = '<place id="go"><initialMarking><text>1</text></initialMarking></place><arc source="go" target="t"/>'


def fires(pnml, guard="", page="", declared=""):
    """Whether the transition `t`, which can fire at most once, does."""
    transition = f'<transition id="t">{guard and label("condition", guard)}</transition>'
    more = label("declaration", f"<declarations>{declared}</declarations>")
    return {"1": False, "2": True}[explore_net(pnml(STEP + transition + page + more)).states]


@pytest.mark.parametrize("two", [op("numberof", number(2), A), op("add", A, A), op("add", op("add", A), ONE_OF_A)])
@pytest.mark.parametrize("held", [1, 2])
def test_an_inhibitors_threshold_is_its_whole_multiset(pnml, two, held):
    arc = f'<arc source="p" target="t"><arctype>inhibitor</arctype>{label("hlinscription", two)}</arc>'
    assert fires(pnml, page=place("p", "C", op("numberof", number(held), A)) + arc) == (held < 2)


def partition(id, **elements):
    """Of the sort C. The id of an element is that of the partition, and its name."""
    parts = (
        f'<partitionelement id="{id}{name}" name="{name}">{own}</partitionelement>' for name, own in elements.items()
    )
    return f'<partition id="{id}"><usersort declaration="C"/>{"".join(parts)}</partition>'


@pytest.mark.parametrize(
    ("declared", "element", "tokens"),
    [
        (partition("P", low=M, high=Z + A), "Plow", {"m": 1}),
        (partition("P", z=A, a=M, m=Z), "Pz", {"a": 1}),
    ],
    ids=["another partition's", "its own sort's"],
)
def test_a_partition_keeps_its_colours_though_its_elements_have_the_names_of_others(pnml, declared, element, tokens):
    places = place("p", "C", LOW) + place("q", "C", f'<useroperator declaration="{element}"/>') + place("r", "C", LOW)
    net = read_pnml(pnml(places + label("declaration", f"<declarations>{declared}</declarations>")))
    assert [dict(one.initial) for one in net.places] == [{"z": 1, "a": 1}, tokens, {"z": 1, "a": 1}]


def test_a_multiset_contains_the_colours_of_a_partitions_element(pnml):
    assert fires(pnml, op("contains", ALL, LOW))
    assert not fires(pnml, op("contains", op("add", Z, M), LOW))


def test_one_operand_guards_the_next_against_a_division_by_zero(pnml):
    rest = op("subtraction", '<variable refvariable="m"/>', TWO)
    is_zero, is_huge = op("equality", rest, number(0)), op("gt", op("div", TWO, rest), number(9))
    assert fires(pnml, op("or", is_zero, is_huge))
    assert not fires(pnml, is_huge)


def test_a_parameter_has_its_own_sort_and_leaves_a_variable_of_its_id_alone(pnml):
    declared = (
        '<namedoperator id="next"><parameter><variabledecl id="x"><usersort declaration="R"/></variabledecl>'
        f"</parameter><def>{op('successor', X)}</def></namedoperator>"
    )
    wraps = op("equality", op('useroperator declaration="next"', number(3)), number(1))
    assert fires(pnml, op("and", wraps, op("equality", X, A)), declared=declared)


def test_layout_times_and_equal_priorities_are_passed_over(pnml):
    net = pnml("""
        <token id="Default"/><labels><text>a note</text></labels>
        <place id="p"><initialMarking><value>Default,1</value></initialMarking>
          <capacity><value>0</value></capacity></place>
        <transition id="t"><orientation/><rate><value>1</value></rate><timed/><condition/>
          <priority><value>1</value></priority></transition>
        <transition id="u" priority="1"/>
        <arc source="p" target="t"><tagged/><arcpath x="1"/><toolspecific tool="x"><inhibitor>false</inhibitor>
          </toolspecific><type value="normal"/></arc>
        <finalmarkings><marking><place idref="p"><text>0</text></place></marking></finalmarkings>
    """)
    assert explore_net(net).states == "2"


PAIR = '<place id="p"/><transition id="t"/>'


def arc_with(content, attributes=""):
    return f'{PAIR}<arc source="p" target="t" {attributes}>{content}</arc>'


def declaring(declarations, page):
    return page + label("declaration", f"<declarations>{declarations}</declarations>")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ('<place id="p" capacity="1"/>', "capacities"),
        ('<place id="p"><capacity>1</capacity></place>', "capacities"),
        ('<place id="p"><Capacity value="1"/></place>', "capacities"),
        (f'<place id="p">{label("capacity", number(1))}</place>', "capacities"),
        ('<place id="p"><toolspecific tool="x"><capacity>1</capacity></toolspecific></place>', "capacities"),
        ('<transition id="t" priority="2"/><transition id="u"/>', "of 't' and 'u' differ"),
        ('<transition id="t"><priority>1</priority></transition><transition id="u" priority="2"/>', "priorities"),
        (f'{PAIR}<transition id="u"><toolspecific><Priority value="2"/></toolspecific></transition>', "priorities"),
        (f'{PAIR}<toolspecific tool="x"><priority higher="t" lower="u"/></toolspecific>', "priorities"),
        ('<place id="p" tokens="1"/>', "'tokens'"),
        ('<place id="p"><initialmarking><text>1</text></initialmarking></place>', "<initialmarking>"),
        ('<place id="p"><initialMarking>1</initialMarking><initialMarking>2</initialMarking></place>', "a second"),
        ('<place id="p"><initialMarking>1_0</initialMarking></place>', "whole number"),
        (place("p", "C", A).replace("</place>", "<initialMarking>2</initialMarking></place>"), "different numbers"),
        (f'{PAIR}<referencePlace id="r" ref="p"><initialMarking>1</initialMarking></referencePlace>', "dialect"),
        (f'{PAIR}<referencePlace id="r" ref="t"/><arc source="p" target="r"/>', "refers to a <transition>"),
        ('<transition id="t"><condition>false</condition></transition>', "lacks its structure"),
        ('<transition id="t"><guard><text>false</text></guard></transition>', "<guard>"),
        ('<places><place id="p"/></places>', "dialect"),
        ('<instance id="i" ref="module"/>', "dialect"),
        (arc_with("<weight><text>2</text></weight>"), "<weight>"),
        (arc_with("<inhibitor/>"), "<inhibitor>"),
        (arc_with('<toolspecific tool="x"><kind>inhibitor</kind></toolspecific>'), "type of this arc"),
        (arc_with('<type value="normal"/>', 'type="inhibitor"'), "inhibitor and normal"),
        (arc_with("<arctype>inhibitor</arctype><inscription>0</inscription>"), "at least 1"),
        (arc_with("<arctype>read</arctype>") + '<arc source="p" target="t"/>', "ambiguous"),
        (place("p", "C", A + M), "more than one"),
        (place("p", "C", op("add", A + M)), "more than one"),
        (place("p", "C", f"<add>{A}{M}</add>"), "cannot stand directly"),
        (place("p", "R", op("subtraction", TWO)), "with 1 subterms"),
        (place("p", "B", op("contains", ALL, TWO)), "different sorts"),
        (declaring('<namedsort id="C"><dot/></namedsort>', place("p", "C")), "declared twice"),
        (
            declaring('<namedsort id="D"><finiteenumeration><feconstant id="a"/></finiteenumeration></namedsort>', "")
            + place("p", "C", A),
            "declared twice",
        ),
        (
            declaring('<variabledecl id="s"><multisetsort><bool/></multisetsort></variabledecl>', "")
            + place("p", "B", '<variable refvariable="s"/>'),
            "cannot hold a multiset",
        ),
    ],
    ids=lambda text: text[-40:],
)
def test_what_would_be_passed_over_but_changes_the_net_is_refused(pnml, page, message):
    with pytest.raises(InputError, match=rf"net\.pnml:\d+.*{message}"):
        explore_net(pnml(page))


def test_an_external_entity_is_not_expanded(pnml, tmp_path):
    (tmp_path / "five").write_text("5")
    head = f'<!DOCTYPE pnml [<!ENTITY e SYSTEM "{(tmp_path / "five").as_uri()}">]>'
    with pytest.raises(InputError, match="entities are not expanded"):
        read_pnml(pnml('<place id="p"><initialMarking><text>&e;</text></initialMarking></place>', head))


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<place", "not XML"),
        ('<place id="p"/><place id="p"/>', "an id of its own"),
        ('<place id="p"/><arc source="p" target="q"/>', "the target 'q' is no place"),
        ('<place id="p"/><arc source="p" target="p"/>', "a place and a transition"),
        ('<referencePlace id="r" ref="r"/><arc source="r" target="r"/>', "leads to no place"),
        ('<place id="p"/><transition id="t"/><arc source="p" target="t"><type value="reset"/></arc>', "'reset'"),
        ('<place id="p"><initialMarking><text>-1</text></initialMarking></place>', "not negative"),
        (place("p", "Nope"), "'Nope', which is not declared"),
        (place("p", "C", TWO), "not of the sort of its place"),
        (place("p", "R", number(9)), r"p\(9\) is not of its place's colour set"),
        (place("p", "C", op("stringlength", A)), "no operator of symmetric nets"),
        (place("p", "C", X), "cannot have variables"),
        (place("p", "R", op("div", TWO, number(0))), "divides by zero"),
        (place("p", "C", nested("successor", A, 150)), "nested deeper than the limit"),
        (place("p", "R", nested('useroperator declaration="square"', TWO, 40)), "limit of 200,000 terms"),
        (place("p", "B", op("lessthan", op("tuple", A, TWO), op("tuple", A, TWO))), "have no order"),
        ('<place id="p" initialMarking="1"/>', "own dialect"),
        ('<place id="p"/><transition id="t"/><inputArc source="p" target="t"/>', "own dialect"),
        ('<place id="p"><capacity><value>2</value></capacity></place>', "capacities are not supported"),
    ],
    ids=lambda text: text[-40:],
)
def test_a_faulty_file_is_refused_with_its_line(pnml, page, message):
    with pytest.raises(InputError, match=rf"net\.pnml:1.*{message}"):
        explore_net(pnml(page))
