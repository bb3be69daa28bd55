// Tables and text for Markdown and LaTeX documents. Whatever a string holds, it stays text.
#pragma once

#include <string_view>

#include "formats/table.h"

namespace helmholtz {

std::string markdown_text(std::string_view text);
std::string markdown_table(const Table& table);

// A letter that plain pdflatex cannot set is shown by its code, as in U+03B1.
std::string latex_text(std::string_view text);

// Columns that would leave the page go into further blocks, each with the first column again.
std::string latex_tabular(const Table& table);

}  // namespace helmholtz
