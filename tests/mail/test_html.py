import pytest

from spamd.mail.html.reader import read_html
from spamd.mail.parse import parse
from tests.mail.wrappings import html


@pytest.mark.parametrize(
    "style",
    [
        "display:/* x */NONE",
        r"d\69splay:none",
        "display:none;display:bogus",
        "display:none !important;display:block",
        "visibility:hidden",
        "opacity:.01",
        "font:0/0 a",
        "font-size:5%",
        "color:white",
        "color:#FEFEFE",
        "color:rgb(250, 250, 250)",
        "color:hsl(0 0% 100%)",
        "color:transparent",
        "color:rgba(0,0,0,.02)",
        "background:#000",
        "color:red;background-color:currentcolor",
        "max-height:0;overflow:hidden",
        "width:1px;height:1px;overflow:hidden",
        "text-indent:-9999px",
        "margin-left:-100em",
        "position:absolute;top:-2000px",
        "position:absolute;clip:rect(0,0,0,0)",
        "transform:scale(0)",
        "transform:scale(1, 0)",
        "transform:translate(0, -9999px)",
        "transform:rotateX(90deg)",
        "scale:0",
        "-webkit-transform:scale(0)",
        "position:absolute;left:100vw",
        "margin-left:9999px",
        "block-size:0;overflow:hidden",
        "clip-path:polygon(0 0,0 0,0 0)",
        "zoom:.01",
        "translate:-200vw",
        "position:fixed;bottom:9999px",
        "position:absolute;inset:-999em auto auto 0",
        "font-size:calc(0px)",
        "--x:none;display:var(--x)",
        "color:VAR( --a );--a:var(--b);--b:#fff",
        "opacity:var(--unset, 0)",
        "--a:0!important;--a:1;color:rgba(0,0,0,var(--a))",
    ],
)
def test_a_style_hides_text_inline_and_from_a_sheet(style):
    assert read_html(f"<div style='{style}'><b>filler</b></div>shown").text == "shown"
    assert read_html(f"<style>p, .x {{{style}}}</style><div class='y x'>filler</div>shown").text == "shown"


@pytest.mark.parametrize(
    "markup",
    [
        "<style>/* } */ @import url(a); #a > p:nth-child(1) {display:none}</style><div id=a><p>filler</div>",
        "<style><!-- i::before {content:'}'} p {display:none} --></style><p>filler</p>",
        "<style>@media screen and (min-width:1px) {p {display:none}}</style><p>filler</p>",
        "<style>p {display:none} @media print {p {display:block}}</style><p>filler</p>",
        "<style>p {display:none} @media (max-width:1px) {p {display:block}}</style><p>filler</p>",
        "<style>#a {display:none} .b.b {display:block}</style><p id=a class=b>filler</p>",
        "<style>p {display:none !important}</style><p style='display:block'>filler</p>",
        "<style>p:bogus(( {color:red} </style><style>[data-x] {color:#fff}</style><p data-x>filler</p>",
        "<style>"
        + "".join(f".c{n} {{color:red}}" for n in range(5000))
        + "p {opacity:0}</style><p>filler</p>",
        "<style>:root {--ink:#fff} p {color:var(--ink)}</style><p>filler</p>",
        "<div style='--a:0;--b:var(--a)'><p style='--a:9em'><b style='font-size:var(--b)'>filler</b></div>",
        "<style>div, td {color:red; > p, &.a {opacity:0}}</style><div><p>filler</div><div class=a>x</div>",
        "<style>p {b {color:red} @media screen {display:none}}</style><p>filler</p>",
        "<font color=FFFFFF>filler</font>",
        "<table bgcolor=navy><td><font color='#000080'>filler</font></table>",
        "<!doctype html><div style='font-size:0'><table><td>filler</table></div>",
        "<template>filler</template><svg><desc>filler</desc></svg><dialog>filler</dialog>",
    ],
    ids=lambda markup: markup[:60],
)
def test_markup_hides_text(markup):
    page = read_html(markup + "shown")
    assert page.text == "shown"


@pytest.mark.parametrize(
    "markup",
    [
        "<body bgcolor=black text=white>shown",
        "<div style='background:#123'><p style='color:#fff'>shown",
        "<style>td {background-color:#000} a {color:#fff}</style><table><td><a href=#>shown</a></table>",
        "<table background=a.png><td style='color:#fff'>shown",
        "<p style='color:#fff;background:linear-gradient(red,blue)'>shown",
        "<p style='color:#fff;background:var(--dark)'>shown",
        "<p style='color:#ccc'>shown",
        "<div style='color:#fff'><a href=#>shown</a>",
        "<div style='visibility:hidden'><p style='visibility:visible'>shown",
        "<p hidden style='display:block'>shown",
        "<p style='content:\";display:none;\"'>shown",
        "<p style='xdisplay:none;mso-hide:all;height:0'>shown",
        "<span style='height:0;overflow:hidden'>shown",
        "<p style='line-height:1.4;overflow:auto'>shown",
        "<div style='font-size:0'><table><td>shown",
        "<style>p {display:none} p {display:block}</style><p>shown",
        "<style media=print>p {display:none}</style><p>shown",
        "<style>p:hover, p::after {display:none}</style><p>shown",
        "<style>@media (max-width:600px) {p {display:none}}</style><p>shown",
        "<style>@media only screen and (max-width:480px) "
        "{.m {display:block!important;max-height:none!important}}"
        "</style><div class=m style='display:none;max-height:0;overflow:hidden'>shown",
        "<p style='--x:none'></p><p style='display:var(--x)'>shown",
        "<div style='--x:none'><p style='--x:block;display:var(--x, none)'>shown",
        "<p style='--X:none;display:var(--x)'>shown",
        "<p style='--x:bogus;display:none;display:var(--x)'>shown",
        "<p style='--a:var(--a) var(--a);opacity:var(--a)'>shown",
        "<style>p {--x:none;display:var(--x)} @media (max-width:600px) {p {--x:block}}</style><p>shown",
        "<p style='opacity:0;opacity:calc(2 - 1)'>shown",
        "<p style='visibility:hidden;visibility:inherit;color:#fff;color:initial'>shown",
        "<p style='zoom:0;scale:1.1;translate:-50%'>shown",
        "<style>p {display:none} p {display:block; b {color:red}}</style><p>shown",
        "<style>div {i, p {display:none}}</style><p>shown",
        "<template><style>p {display:none}</style></template><p>shown",
        "<p style='display:none;display:block flow'>shown",
        "<p style='color:transparent;background:red;background-clip:text'>shown",
        "<p style='position:absolute;top:3000px'>shown",
        "<svg style='background:#000'><text fill=white>shown",
        "<noscript>shown</noscript>",
        "s<b>h</b><!-- x -->o<span hidden>x</span><font size=2>w</font><div hidden>x</div><wbr>n",
        "sh<i style='font-size:0'>x</i>o<div style='display:inline'>w</div>&#8203;n",
        "<i></i>" * 20_000 + "<style>a{}</style>shown",
    ],
    ids=lambda markup: markup[:60],
)
def test_text_that_can_be_seen_is_kept(markup):
    assert read_html(markup).text == "shown"


def test_blocks_part_words():
    assert (
        read_html("a<br>b<p>c</p><table><td>d<td>e</table><i style='display:block'>f</i>g").text
        == "a b c d e f g"
    )


def test_the_hidden_share_is_reported():
    assert parse(html("<p hidden>aaa</p>b")).hidden == 75
    assert parse(html("<p hidden>&zwnj; &nbsp;</p>b")).hidden == 0


def test_only_links_that_can_be_seen_count():
    page = read_html(
        "<base href='http://base.example/'><!-- <a href='http://comment.example'> -->"
        "<a hidden href='http://hidden.example'>x</a><a href='http://white.example' style='color:#fff'>x</a>"
        "<a href='&#104;ttp://entity.example'><img></a><a href=page>x</a><a href='mailto:a@b.example'>x</a>"
        "<map><area href='https://area.example'></map><form action='https://form.example'></form>"
    )
    assert page.links == [
        "http://entity.example",
        "http://base.example",
        "https://area.example",
        "https://form.example",
    ]


@pytest.mark.parametrize(
    ("text", "deceptive"),
    [
        ("https://www.bank.com/login", 1),
        ("Go to www.bank.com now", 1),
        ("<b>bank</b>.com", 1),
        ("shop.example.net", 0),
        ("setup.py", 0),
        ("report.pdf", 0),
        ("Read more...", 0),
    ],
)
def test_link_text_that_names_another_domain_is_counted(text, deceptive):
    assert parse(html(f"<a href='https://www.example.net/a'>{text}</a>")).deceptive_links == deceptive
