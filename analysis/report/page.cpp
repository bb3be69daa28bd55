#include "analysis/report/page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "formats/images.h"

namespace helmholtz {
namespace {

constexpr size_t kMostTableRows = 60;

constexpr std::string_view kStyle = R"(
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 900px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.6em; overflow-wrap: anywhere; }
h2 { font-size: 1.25em; margin-top: 2em; border-bottom: 1px solid #ccc; }
p { overflow-wrap: anywhere; }
.answer { font-size: 1.1em; background: #eef5fa; border-left: 4px solid #0072B2; padding: 0.8em 1em; }
figure { margin: 1.5em 0; overflow-x: auto; }
figcaption { color: #444; font-size: 0.92em; margin: 0.4em 0; }
nav ol { columns: 2; margin: 0.5em 0; }
a { color: #0072B2; }
svg, img { max-width: 100%; height: auto; }
table { border-collapse: collapse; font-size: 0.88em; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 0.25em 1.2em 0.25em 0; border-bottom: 1px solid #e3e3e3; }
pre { background: #f6f6f6; padding: 1em; font-size: 0.85em; white-space: pre-wrap; overflow-wrap: anywhere; }
)";

std::string base64(const std::string& bytes) {
  namespace iterators = boost::archive::iterators;
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  return std::string(Encoder(bytes.data()), Encoder(bytes.data() + bytes.size()))
      .append((3 - bytes.size() % 3) % 3, '=');
}

std::string figure(const std::string& body, const std::string& caption) {
  return fmt::format("<figure>{}<figcaption>{}</figcaption></figure>\n", body, escaped(caption));
}

}  // namespace

Page::Page(const std::string& title)
    : html_(fmt::format("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
                        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
                        "<title>{0}</title><style>{1}</style></head><body>\n<h1>{0}</h1>\n",
                        escaped(title), kStyle)) {}

void Page::answer(const std::string& text) {
  html_ += fmt::format("<p class=\"answer\">{}</p>\n", escaped(text));
  contents_place_ = html_.size();
}
void Page::heading(const std::string& text) {
  const std::string name = fmt::format("section-{}", contents_.size() + 1);
  contents_.push_back(fmt::format(R"(<li><a href="#{}">{}</a></li>)", name, escaped(text)));
  html_ += fmt::format("<h2 id=\"{}\">{}</h2>\n", name, escaped(text));
}
void Page::paragraph(const std::string& text) {
  html_ += fmt::format("<p>{}</p>\n", escaped(text));
}
void Page::listing(const std::string& text) {
  html_ += fmt::format("<pre>{}</pre>\n", escaped(text));
}

void Page::table(const std::string& caption, const Table& table) {
  const size_t shown = std::min(table.rows.size(), kMostTableRows);
  std::vector<std::string> rows(shown + 1);
  for (size_t c = 0; c < table.columns.size(); ++c) {
    if (std::ranges::all_of(table.rows, [&](auto& row) { return readable(row[c]).empty(); }))
      continue;
    rows[0] += fmt::format("<th>{}</th>", escaped(table.columns[c]));
    for (size_t r = 0; r < shown; ++r)
      rows[r + 1] += fmt::format("<td>{}</td>", escaped(readable(table.rows[r][c])));
  }
  const std::string cut = shown < table.rows.size()
                              ? fmt::format(" (the first {} of {} rows)", shown, table.rows.size())
                              : "";
  html_ += fmt::format("<figure><figcaption>{}{}</figcaption><table><tr>{}</tr></table></figure>\n",
                       escaped(caption), cut, fmt::join(rows, "</tr><tr>"));
}

void Page::chart(const std::string& name, const Chart& chart, const std::string& caption) {
  html_ += figure(chart.svg, caption);
  files_[name + ".svg"] = chart.svg;
  files_[name + ".csv"] = format_table(chart.numbers, Format::csv);
}

void Page::picture(const std::string& name, ConstView grey, ConstView numbers,
                   const std::string& caption) {
  const std::string& png = files_[name + ".png"] = encode_png(grey);
  html_ += figure(
      fmt::format(R"(<img alt="{}" src="data:image/png;base64,{}">)", escaped(name), base64(png)),
      caption);
  std::string& csv = files_[name + ".csv"];
  for (size_t r = 0; r < numbers.rows; ++r)
    csv += fmt::format("{}\n", fmt::join(numbers.row(r), ","));
}

fs::path Page::save(const fs::path& folder) const {
  make_folder(folder / "figures");
  for (const auto& [name, bytes] : files_) replace_file_with(folder / "figures" / name, bytes);
  fs::path path = folder / "report.html";
  replace_file_with(
      path,
      fmt::format(
          "{}<nav aria-label=\"Contents\"><b>Contents</b><ol>{}</ol></nav>\n{}</body></html>\n",
          html_.substr(0, contents_place_), fmt::join(contents_, ""),
          html_.substr(contents_place_)));
  return path;
}

}  // namespace helmholtz
