"""The page's content security policy, tried on files beside it."""

import re

import pytest
from pictures import chain

# Each load ends either way, and then says whether it worked.
LOADS = """async () => {
  const load = (tag, properties) => new Promise((resolve) => {
    const ends = { onload: () => resolve(true), onerror: () => resolve(false) };
    try {
      document.body.append(Object.assign(document.createElement(tag), ends, properties));
    } catch {
      resolve(false);
    }
  });
  return {
    image: await load("img", { src: "beside.svg" }),
    script: await load("script", { src: "beside.js" }),
    style: await load("link", { rel: "stylesheet", href: "beside.css" }),
    fetch: await fetch("data:,text").then(() => true, () => false),
  };
}"""


@pytest.mark.parametrize("has_policy", [True, False])
def test_it_is_the_policy_that_keeps_anything_from_loading(page, tmp_path, has_policy):
    (tmp_path / "beside.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    (tmp_path / "beside.js").write_text("0")
    (tmp_path / "beside.css").write_text("b {}")
    text = chain(5).to_html()
    if not has_policy:
        text = re.sub("<meta http-equiv.*", "", text)
    (tmp_path / "tree.html").write_text(text)
    page.goto((tmp_path / "tree.html").as_uri())
    page.get_by_role("treeitem").first.wait_for()
    assert page.evaluate(LOADS) == dict.fromkeys(
        ["image", "script", "style", "fetch"], not has_policy
    )
