#pragma once

#include <map>
#include <string>

#include "analysis/report/charts.h"
#include "core/matrix.h"
#include "formats/files.h"

namespace helmholtz {

// One self-contained HTML page. Every string that it is given is text, never markup.
class Page {
 public:
  explicit Page(const std::string& title);

  void answer(const std::string& text);  // which the list of the headings follows
  void heading(const std::string& text);
  void paragraph(const std::string& text);
  void listing(const std::string& text);
  void table(const std::string& caption, const Table& table);

  // These are also saved as NAME.svg or NAME.png, with NAME.csv.
  void chart(const std::string& name, const Chart& chart, const std::string& caption);
  void picture(const std::string& name, ConstView grey, ConstView numbers,
               const std::string& caption);

  // As report.html, and the figures in the folder `figures`. Returns the page's path.
  fs::path save(const fs::path& folder) const;

 private:
  std::string html_;
  size_t contents_place_ = html_.size();
  std::vector<std::string> contents_;
  std::map<std::string, std::string> files_;
};

}  // namespace helmholtz
