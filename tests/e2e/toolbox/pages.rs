//! What `fetch_url` makes of markup.

use fastrand::Rng;
use serde_json::json;

use super::Toolbox;
use crate::net::server::{Reply, Server};

async fn converted(pages: &[&str]) -> Vec<String> {
    let served: Vec<String> = pages.iter().map(|page| page.to_string()).collect();
    let server = Server::new(move |request| {
        Reply::html(served[request.query("n").unwrap().parse::<usize>().unwrap()].clone())
    });
    let (toolbox, mut texts) = (Toolbox::research(&server, []).await, Vec::new());
    for number in 0..pages.len() {
        texts.push(
            toolbox.text("fetch_url", json!({ "url": server.url(&format!("/?n={number}")) })).await,
        );
    }
    texts
}

async fn assert_converts(cases: &[(&str, &str)]) {
    let (pages, expected): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
    assert_eq!(converted(&pages).await, expected);
}

#[tokio::test]
async fn every_cell_is_in_its_column() {
    assert_converts(&[
        (
            "<table><tr><th>Born<td>1901<tr><th>Died<td>1980",
            "|  |  |\n| --- | --- |\n| Born | 1901 |\n| Died | 1980 |",
        ),
        (
            "<table><tr><td><th>A<th>B<tr><td rowspan=2>r<td colspan=2>both<tr><td>a|b<td><p>1<p>2",
            "|  | A | B |\n| --- | --- | --- |\n| r | both | both |\n| r | a\\|b | 1<br>2 |",
        ),
        (
            "<table><caption>T</caption><tr><th colspan=99>All<tr><td>1<td>2",
            "T\n\n| All |  |\n| --- | --- |\n| 1 | 2 |",
        ),
    ])
    .await;
}

#[tokio::test]
async fn markup_that_changes_the_meaning_survives() {
    assert_converts(&[
        (
            "2<sup>10</sup> H<sub>2</sub>O <del>$9</del> $5",
            "2<sup>10</sup> H<sub>2</sub>O ~~$9~~ $5",
        ),
        ("<span style='text-decoration: line-through'>no</span>", "~~no~~"),
        (
            "<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>",
            r"$\frac{1}{{x}^{2}}$",
        ),
        (
            "<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts>\
             <menclose notation=box><mi mathvariant=double-struck>R</mi></menclose></math>",
            r"${}_{6}^{14}{C} \enclose{box}{\mathbb{R}}$",
        ),
        ("<pre><del>a</del><ins>b</ins></pre>", "```\n<del>a</del><ins>b</ins>\n```"),
        (
            "<ol start=4><li>a<ul><li>b</ul><li value=9>c</ol><ol type=a><li>d</ol>",
            "4. a\n   - b\n9. c\n\na. d",
        ),
        (
            "<input type=checkbox checked>Tea <select><option>S<option selected>M</select>",
            "[x] Tea [S / M (selected)]",
        ),
        (
            "<main>Loading...</main><div hidden id=S:0><p>The article</div>",
            "Loading...\n\nThe article",
        ),
    ])
    .await;
}

#[tokio::test]
async fn what_a_browser_sets_apart_does_not_run_together() {
    assert_converts(&[
        (
            "<div role=table><div role=row><b role=columnheader>A</b><b role=columnheader>B</b>\
             </div><div role=row><span role=cell>1</span><span role=cell>2</span></div></div>",
            "| **A** | **B** |\n| --- | --- |\n| 1 | 2 |",
        ),
        (
            "<div role=grid>Note<div role=row><span role=cell>1</span><span role=cell>2</span>",
            "Note\n\n1\n\n2",
        ),
        ("<span style='display: block'>10</span><span class=block>20</span>", "10\n\n20"),
        ("<p class=flex><span>10</span><span>20</span>3<!-- -->0", "10 20 30"),
        ("<span style='display:none'>0012</span>12", "[Hidden: 0012]12"),
    ])
    .await;
}

#[tokio::test]
async fn an_icon_is_read_as_its_name() {
    assert_converts(&[
        (
            "<table><tr><th>A<th>B<th>C<th>D<tr><td><svg aria-label=Yes><path/></svg>\
             <td><svg><title>No</title></svg><td><i aria-hidden=true title=Soon></i>\
             <td><span role=img aria-label=Partly></span> (beta)</table>",
            "| A | B | C | D |\n| --- | --- | --- | --- |\n| Yes | No | Soon | Partly (beta) |",
        ),
        ("<h2>Use<a href=#u><svg aria-label=Link></svg></a></h2>", "## Use"),
        ("<svg aria-hidden=true><title>Cup</title></svg>Tea", "Tea"),
    ])
    .await;
}

#[tokio::test]
async fn text_is_escaped_only_where_it_would_read_as_markup() {
    let plain = [
        "snake_case_name, _private and 2 * 3 * 4 or a*b",
        r"a < b > c, x[0], AT&T, C# in C:\tea, ~5 to ~6 - or -3",
        r"\(a_{1} * b_{2}*c*\) and $x_{i} + y_{j}\,$",
    ];
    assert_converts(&plain.map(|text| (text, text))).await;
    assert_converts(&[
        ("2*3*<span>4</span> and __init__", r"2\*3\*4 and \_\_init\_\_"),
        ("<b>a*</b> ~~b~~ `c`", r"**a\*** \~\~b\~\~ \`c\`"),
        ("Vec&lt;T&gt; &amp;lt; f[i](x) a\\.b", r"Vec\<T> \&lt; f\[i](x) a\\.b"),
        ("<p># of cups<p>&gt; 5<ul><li>- 3</ul>", "\\# of cups\n\n\\> 5\n\n- \\- 3"),
        ("<code>*a* &lt;b&gt;</code>", "`*a* <b>`"),
    ])
    .await;
}

/// Reduced to the elements and classes that KaTeX, MediaWiki, Sphinx and Docusaurus use.
#[tokio::test]
async fn what_generators_draw_twice_or_for_show_comes_once() {
    assert_converts(&[
        (
            "<span class=katex><math><semantics><mi>x</mi><annotation encoding=application/x-tex>x^2\
             </annotation></semantics></math><span class=katex-html>x2</span></span>",
            "$x^2$",
        ),
        ("<math alttext='a_1'><mi>a</mi></math><img class=mwe-math-fallback-image-inline alt=a_1 src=f>", "$a_1$"),
        (
            "<h2>Use<a class=headerlink href=#u>¶</a></h2><table><tr><td class=linenos><pre>1\n2</pre>\
             <td><div class=highlight-python><pre>if a:\n    b</pre></div></table>",
            "## Use\n\n```python\nif a:\n    b\n```",
        ),
        ("<pre class=language-md><code><div>```</div><div>  a<br></div></code></pre>", "````md\n```\n  a\n````"),
    ])
    .await;
}

fn markup(random: &mut Rng, depth: u32, words: &mut u32) -> String {
    const SHAPES: [&str; 22] = [
        "<p>@</p>",
        "<div>@</div>",
        "<b>@</b>",
        "<del>@</del>",
        "<sup>@</sup>",
        "<a href=/x>@</a>",
        "<code>@</code>",
        "<pre>@</pre>",
        "<h3>@</h3>",
        "<blockquote>@</blockquote>",
        "<ul><li>@<li>@</ul>",
        "<ol>@<li>@</ol>",
        "<dl><dt>@<dd>@</dl>",
        "<details><summary>@</summary>@</details>",
        "<button>@</button>",
        "<x-y>@</x-y>",
        "<table><caption>@</caption><tr><th>@<td>@<tr><td>@</table>",
        "<form><label>@</label>@</form>",
        "<table><tr><td rowspan=2>@<td colspan=3>@<tr><td>@<td>@<tfoot><tr><td colspan=2>@</table>",
        "<table><tr><td>@<td rowspan=2>@<tr><td colspan=2>@<td>@</table>",
        "<figure>@<figcaption>@</figure>",
        "@<br>@",
    ];
    if depth == 0 || random.u8(..5) == 0 {
        *words += 1;
        return format!(" w{words}w ");
    }
    let mut parts = random.choice(SHAPES).unwrap().split('@');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |page, part| page + &markup(random, depth - 1, words) + part)
}

#[tokio::test]
async fn every_visible_word_survives() {
    let mut random = Rng::with_seed(2);
    let page = |_| {
        let mut words = 0;
        (markup(&mut random, 4, &mut words), words)
    };
    let pages: Vec<_> = (0..300).map(page).collect();
    let texts = converted(&Vec::from_iter(pages.iter().map(|(page, _)| page.as_str()))).await;
    for ((page, words), text) in pages.iter().zip(texts) {
        for word in 1..=*words {
            assert!(text.contains(&format!("w{word}w")), "w{word}w of {page} is not in {text}");
        }
    }
}

#[tokio::test]
async fn a_shadow_root_is_read_as_a_browser_shows_it() {
    assert_converts(&[
        (
            "<x-card><template shadowrootmode=open><style>p>b{}</style><h2><slot name=t>None</slot></h2>\
             <p>1 &lt; 2: <slot></slot> <slot name=u>unsigned</slot></template>\
             <b slot=t>Tea</b>hot<i slot=other>unseen</i></x-card>after",
            "## **Tea**\n\n1 < 2: hot unsigned\n\nafter",
        ),
        (
            "<x-a><TEMPLATE title='>' ShadowRootMode='CLOSED'><x-b><template shadowrootmode=open>\
             (<slot></slot>)</template>b <slot></slot></x-b><template>inert</template>!</TEMPLATE>a</x-a>",
            "(b a)!",
        ),
        (
            "<div><template shadowrootmode=open><!-- </template> --><script>'</template>'</script>\
             <ol><slot></slot></ol></template><template shadowrootmode=open>second</template><li>x</div>",
            "1. x",
        ),
        (
            "<div><template shadowrootmode=none>no</template>a</div>\
             <b><template shadowrootmode=open>no</template>b</b>",
            "a\n\n**b**",
        ),
    ])
    .await;
}
