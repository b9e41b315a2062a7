"""The manual's code compiles, and its links lead somewhere."""

import re
import subprocess

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "bench/README.md", *sorted((ROOT / "docs").glob("*.md"))]

# What the fragments take for granted: first on any page, and then on one.
GIVEN = """
#include <iostream>
#include <tenon/quantizer.hpp>
#include <tenon/tenon.hpp>
extern tenon::Context cpu, gpu;
extern tenon::Model model;
extern tenon::Network network;
extern tenon::Tensor<float> x, s, weights, bias, filters, filter_bias, boxes_memory, scores_memory, output;
extern tenon::Matrix<float> pixels, weights1, weights2, w1, w2, b1, b2;
extern tenon::ConvOptions options;
extern int rows, cols, row_bytes, leading_dimension;
extern float* data;
void one_way(), another_way();
"""
GIVEN_ON = {
    "images": "extern std::uint8_t* pixels; extern tenon::Frame frame; extern tenon::YoloHead head;"
    "extern tenon::PreprocessOptions options;",
    "tensors": "extern std::uint8_t* pixels;",
    "models": "extern char *bytes, *cfg, *weights; extern std::size_t size, cfg_size, weights_size;",
    "quantization": "extern tenon::Tensor<std::int8_t> x, weights, a, b; extern tenon::Tensor<int> bias;",
    "gpu": "void vkGetInstanceProcAddr(); extern std::string caches_folder; extern tenon::Frame frame;"
    "extern tenon::Network detector, encoder, classifier; std::vector<tenon::Rectangle> faces_in(tenon::AnyTensor);",
    "cpu": "extern struct Pool { void run_all(int, const std::function<void(int)>&); } pool;",
}


def test_the_code_compiles():
    source = [GIVEN]
    for page in PAGES:
        source.append(f"namespace page_{PAGES.index(page)} {{ {GIVEN_ON.get(page.stem, '')}")
        text = page.read_text()
        for block in re.finditer(r"```cpp\n(.*?)```", text, re.DOTALL):
            line = text.count("\n", 0, block.start(1)) + 1
            code = f'\n#line {line} "{page.name}"\n{block[1]}'
            is_whole = "int main()" in code
            source.append(code.replace("int main()", "void run()") if is_whole else f"void at_{line}() {{{code}}}")
        source.append("}")
    assert len(source) > 3 * len(PAGES)
    command = ["c++", "-std=c++17", "-fsyntax-only", "-DTENON_COMPILED", f"-I{ROOT}/include", "-x", "c++", "-"]
    done = subprocess.run(command, input="\n".join(source), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_the_c_code_compiles():
    (block,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.DOTALL)
    source = f"#include <stdio.h>\n#include <tenon/tenon.h>\nint main(void) {{ {block} }}"
    command = ["cc", "-std=c99", "-Wall", "-Wpedantic", "-Werror", "-fsyntax-only", f"-I{ROOT}/include", "-x", "c", "-"]
    subprocess.run(command, input=source, text=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
