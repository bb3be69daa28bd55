// LIBSVM and SVMlight: a label, and then INDEX:VALUE for each value that is not zero. The columns
// are named by their indices, and the label comes last.
#include <algorithm>

#include "core/limits.h"
#include "core/numbers.h"
#include "formats/lines.h"
#include "formats/readers.h"
#include "formats/sparse_rows.h"

namespace helmholtz {
namespace {

std::optional<std::pair<size_t, double>> index_and_value(std::string_view word) {
  const size_t colon = word.find(':');
  if (colon == 0 || colon == std::string_view::npos ||
      word.find_first_not_of("0123456789") != colon)
    return std::nullopt;
  const auto index = to_number(word.substr(0, colon));
  const auto value = to_number(word.substr(colon + 1));
  if (!index || !value) return std::nullopt;
  return std::pair(size_t(std::min(*index, 1e15)), *value);
}

std::vector<std::string_view> words_of_record(std::string_view line) {
  std::vector<std::string_view> words;
  split_cells(line.substr(0, line.find('#')), ' ', words);
  std::erase_if(words, [](std::string_view word) { return word.starts_with("qid:"); });
  return words;
}

}  // namespace

// A time of day looks like one pair, so some line has to have two, or the pairs to vary in number.
bool is_libsvm(std::string_view head) {
  size_t lines = 0;
  size_t most_pairs = 0;
  bool has_clock = true;
  bool fits = true;
  for_each_line(head.substr(0, head.rfind(' ')), '#', [&](std::string_view line, size_t) {
    const std::vector<std::string_view> words = words_of_record(line);
    const auto pairs = size_t(
        std::ranges::count_if(words, [](auto word) { return index_and_value(word).has_value(); }));
    fits = pairs + 1 >= words.size() && (pairs == words.size() || !index_and_value(words[0]));
    most_pairs = std::max(most_pairs, pairs);
    has_clock = has_clock && (pairs == 0 || words.back().size() - words.back().find(':') == 3);
    return fits && ++lines < 3 + (most_pairs == 0 ? 20 : 0);
  });
  return fits && most_pairs > 0 && !has_clock;
}

void read_libsvm(std::string_view text, RowSink& rows) {
  std::vector<SparseEntry> entries;
  std::vector<SparseEntry> labels;
  size_t count = 0;
  size_t first = 1;
  size_t last = 0;
  const auto note_index = [&](size_t index) {
    if (index > kMaxWidth) refuse("the index {} is over the limit of {} columns", index, kMaxWidth);
    first = std::min(first, index);
    last = std::max(last, index);
  };
  for_each_line(text, '#', [&](std::string_view line, size_t number) {
    const std::vector<std::string_view> words = words_of_record(line);
    for (const std::string_view& word : words) {
      const auto label = &word == words.data() ? to_number(word) : std::nullopt;
      const auto pair = index_and_value(word);
      if (!label && !pair)
        refuse("line {}: '{}' is neither one label nor INDEX:VALUE, as LIBSVM has them", number,
               excerpt(word));
      if (label) labels.push_back({count, 0, *label});
      if (pair) entries.push_back({count, pair->first, pair->second});
      if (pair) note_index(pair->first);
    }
    ++count;
    return true;
  });
  if (!labels.empty() && labels.size() != count)
    refuse("only {} of its {} rows have a label", labels.size(), count);
  // A later file has the training file's columns, even if it never uses the first or the last.
  for (const std::string& name : rows.header_rule().names) {
    if (const auto index = index_and_value(name + ":1")) note_index(index->first);
  }
  FileHead head{.rows = count, .header = Header::named};
  for (size_t index = first; index <= last; ++index) head.names.push_back(std::to_string(index));
  for (SparseEntry& entry : entries) entry.column -= first;
  for (const SparseEntry& label : labels)
    entries.push_back({label.row, head.names.size(), label.value});
  if (!labels.empty()) head.names.emplace_back("label");
  head.shape = {head.names.size()};
  add_sparse_rows(head, std::move(entries), rows);
}

}  // namespace helmholtz
