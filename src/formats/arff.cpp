// Weka's ARFF: a list of attributes, and then rows that are dense, or sparse in braces.
#include <algorithm>

#include "core/numbers.h"
#include "formats/lines.h"
#include "formats/readers.h"

namespace helmholtz {
namespace {

// Takes the next value off `rest`: up to one of the `ends` or, in either kind of quotes, up to the
// closing one, where a backslash escapes.
std::string take_value(std::string_view& rest, std::string_view ends) {
  rest = trim(rest);
  if (!rest.starts_with('\'') && !rest.starts_with('"')) {
    const std::string_view value = rest.substr(0, rest.find_first_of(ends));
    rest.remove_prefix(value.size());
    return std::string(trim(value));
  }
  std::string value;
  size_t at = 1;
  for (; at < rest.size() && rest[at] != rest[0]; ++at) {
    if (rest[at] == '\\' && at + 1 < rest.size()) ++at;
    value += rest[at];
  }
  if (at == rest.size()) refuse("a quote is not closed");
  rest = trim(rest.substr(at + 1));
  return value;
}

// Takes the comma or tab that says that another value follows.
bool take_separator(std::string_view& rest) {
  const bool more = rest.starts_with(',') || rest.starts_with('\t');
  if (more) rest.remove_prefix(1);
  return more;
}

class ArffReader {
 public:
  explicit ArffReader(RowSink& rows) : rows_(rows) {}

  void read(std::string_view line, size_t number) {
    if (!in_data_) return in_context(fmt::format("line {}", number), [&] { declare(line); });
    try {
      line.starts_with('{') ? parse_sparse(line.substr(1)) : parse_dense(line);
    } catch (const InputError& error) {
      refuse("line {}: {}", number, error.what());
    }
    for (size_t c = 0; c < texts_.size(); ++c) {
      cells_[c] = typed_cell(texts_[c]);
      cells_[c].is_label = head_.nominal[c] && !texts_[c].empty() && texts_[c] != "?";
    }
    rows_.add(cells_, number);
  }

 private:
  void declare(std::string_view line) {
    const std::string keyword = lower_case(take_value(line, " \t"));
    if (keyword == "@relation") return;
    if (keyword == "@data") {
      head_.shape = {head_.names.size()};
      rows_.begin(head_);
      cells_.resize(zeros_.size());
      in_data_ = true;
      return;
    }
    if (keyword != "@attribute")
      refuse("'{}' is none of @relation, @attribute and @data", excerpt(keyword));
    head_.names.push_back(take_value(line, " \t{"));
    line = trim(line);
    if (lower_case(line).starts_with("relational"))
      refuse("relational attributes are no columns of a table");
    head_.nominal.push_back(line.starts_with('{'));
    if (head_.nominal.back()) line.remove_prefix(1);
    zeros_.push_back(head_.nominal.back() ? take_value(line, ",}") : "0");
  }

  // A row's weight, as in ", {2}", would change the likelihood, and so is not passed over.
  void parse_dense(std::string_view line) {
    texts_.clear();
    do {
      texts_.push_back(take_value(line, ",\t%"));
    } while (take_separator(line));
    while (texts_.size() > zeros_.size() && texts_.back().empty()) texts_.pop_back();
    if (texts_.size() != zeros_.size() || !(line.empty() || line.starts_with('%')))
      refuse("it has {} where the header has {}", counted(texts_.size(), "value"),
             counted(zeros_.size(), "attribute"));
  }

  void parse_sparse(std::string_view line) {
    texts_ = zeros_;
    for (bool more = !trim(line).starts_with('}'); more; more = take_separator(line)) {
      const uint64_t index = parse_count(take_value(line, " \t"));
      if (index >= texts_.size()) refuse("there is no attribute {}", index);
      texts_[index] = take_value(line, ",}");
    }
    if (trim(line.substr(0, line.find('%'))) != "}")
      refuse("a sparse row ends with its closing brace");
  }

  RowSink& rows_;
  FileHead head_{.header = Header::named};
  bool in_data_ = false;
  std::vector<std::string> zeros_;  // what a sparse row leaves out: 0, or a nominal's first value
  std::vector<std::string> texts_;
  std::vector<TextCell> cells_;
};

}  // namespace

bool is_arff(std::string_view head) {
  bool declares = false;
  for_each_line(head, '%', [&](std::string_view line, size_t) {
    declares = lower_case(line).starts_with("@relation");
    return false;
  });
  return declares;
}

void read_arff(std::string_view text, RowSink& rows) {
  ArffReader reader(rows);
  for_each_line(text, '%', [&](std::string_view line, size_t number) {
    reader.read(line, number);
    return true;
  });
}

}  // namespace helmholtz
