#include "data/schema.h"

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/limits.h"
#include "core/numbers.h"
#include "core/text.h"
#include "data/column_kinds.h"

namespace helmholtz {
namespace {

using Use = Schema::Use;

constexpr size_t kLongCount = 10;  // rows; a shorter count may be chance

bool counts_rows(const FileHead& head) {
  return count_columns(head) > 1 && head.first_column.size() >= kLongCount &&
         is_consecutive(head.first_column);
}

bool shows_index(const FileHead& head) {
  return head.unnamed_index ||
         (counts_rows(head) && (head.first_column[0] == 0 || head.first_column[0] == 1));
}

bool cannot_have_index(const FileHead& head) {
  const std::vector<double>& values = head.first_column;
  const auto is_fraction = [](double value) { return std::abs(value - std::round(value)) > 0; };
  const auto is_bit = [](double value) { return value == 0 || value == 1; };
  return !head.unnamed_index && (std::ranges::any_of(values, is_fraction) ||
                                 (values.size() > 2 && std::ranges::all_of(values, is_bit)));
}

bool counts_in_even_steps(const std::vector<double>& values) {
  if (values.size() < kLongCount || values[0] == values[1]) return false;
  const auto is_uneven = [&](double before, double after) {
    return after - before != values[1] - values[0] || after != std::round(after);
  };
  return std::ranges::adjacent_find(values, is_uneven) == values.end();
}

// Whole numbers that all differ are ids if they have such a name, or if they count and have no name
// at all.
bool may_hold_ids(const FileHead& head) {
  const std::vector<double>& values = head.first_column;
  if (head.names.empty()) return count_columns(head) > 1 && counts_in_even_steps(values);
  return is_name_of_ids(head.names[0]) && count_columns(head) > 1 && values.size() > 2 &&
         !cannot_have_index(head) &&
         std::ranges::none_of(values, [](double value) { return std::isnan(value); }) &&
         std::set(values.begin(), values.end()).size() == values.size();
}

[[noreturn]] void refuse_first_column(std::string_view cause) {
  refuse("{}: give --index yes if its first column only labels the rows, or else --index no",
         cause);
}

// Numbers count from 1 after any index, and come before names that are numbers.
std::vector<uint64_t> columns_meant(const std::string& word, const FileHead& head, size_t skipped) {
  const size_t columns = count_columns(head) - skipped;
  auto named = std::ranges::find(head.names, word);
  if (named == head.names.end())
    named = std::ranges::find(head.names, lower_case(word), lower_case);
  const bool numbers = word.find_first_not_of("0123456789-") == std::string::npos;
  if (named != head.names.end() &&
      !(numbers && to_number(word).value_or(INFINITY) <= double(columns)))
    return {uint64_t(named - head.names.begin())};
  if (word == "last") return {skipped + columns - 1};
  if (!numbers) {
    if (word.find(',') != std::string::npos)
      refuse("columns are listed with slashes, as in {}", excerpt(replace_all(word, ",", "/")));
    refuse("no column is named '{}'{}", excerpt(word), suggestion(word, head.names));
  }
  std::vector<uint64_t> places = parse_ranges(word, kMaxWidth);
  if (places.front() == 0 || places.back() > columns)
    refuse("'{}' is not among the columns 1 to {}", word, columns);
  for (uint64_t& place : places) place = place - 1 + skipped;
  return places;
}

// Names match whatever their case, unless only the case tells two of the training file's apart.
auto name_matcher(const Schema& schema) {
  std::set<std::string> exact;
  std::set<std::string> folded;
  for (const Schema::Column& column : schema.columns) {
    exact.insert(column.name);
    folded.insert(lower_case(column.name));
  }
  return [folds = folded.size() == exact.size()](const std::string& name) {
    return folds ? lower_case(name) : name;
  };
}

// Empty unless each kept column's name stands in the file exactly once.
ColumnPlaces places_by_name(const Schema& schema, const FileHead& head) {
  const auto key = name_matcher(schema);
  std::multimap<std::string, size_t> in_file;
  for (size_t c = 0; c < head.names.size(); ++c) in_file.emplace(key(head.names[c]), c);
  ColumnPlaces places;
  for (const std::string& name : schema.kept_names()) {
    if (name.empty() || in_file.count(key(name)) != 1) return {};
    places.push_back(in_file.find(key(name))->second);
  }
  return std::set(places.begin(), places.end()).size() == places.size() ? places : ColumnPlaces();
}

// For a file that has most of the names, and too few other columns to have the rest under new ones.
void refuse_lacking_column(const Schema& schema, const FileHead& head) {
  const auto key = name_matcher(schema);
  std::set<std::string> others;
  for (const std::string& name : head.names) others.insert(key(name));
  std::vector<std::string> lacking;
  for (const Schema::Column& column : schema.columns) {
    if (others.erase(key(column.name)) == 0 && column.use == Use::kept)
      lacking.push_back(column.name);
  }
  if (!lacking.empty() && others.empty() && head.names.size() >= schema.width() &&
      std::set(head.names.begin(), head.names.end()).size() == head.names.size())
    refuse("it lacks the column '{}'; add it, with gaps if its values are not known",
           excerpt(lacking[0]));
}

// A column may have a new name, but not that of another of the training file's columns.
void check_names(const Schema& schema, const FileHead& head, const ColumnPlaces& places) {
  const std::vector<std::string> wanted = schema.kept_names();
  if (wanted.empty() || head.names.empty()) return;
  const auto key = name_matcher(schema);
  std::set<std::string> known;
  for (const Schema::Column& column : schema.columns) known.insert(key(column.name));
  std::set<std::string> present;
  for (const std::string& name : head.names) present.insert(key(name));
  for (size_t c = 0; c < places.size(); ++c) {
    const std::string found = key(head.names[places[c]]);
    const bool taken = !found.empty() && known.contains(found);
    const bool elsewhere = !wanted[c].empty() && present.contains(key(wanted[c]));
    if (found == key(wanted[c]) || (!taken && !elsewhere)) continue;
    refuse(
        "its columns are in another order than the training data's, and '{}' stands where '{}' is "
        "expected; give them the training data's names, or remove its header",
        excerpt(head.names[places[c]]), excerpt(wanted[c]));
  }
}

// A later file may have an index or none, and may have the dropped columns or lack them.
ColumnPlaces places_by_position(const Schema& schema, const FileHead& head,
                                const LayoutSettings& settings) {
  const bool had_index = schema.columns[0].use == Use::index;
  const bool counts =
      settings.guesses ? shows_index(head) : head.unnamed_index || counts_rows(head);
  const bool may_count = counts || (!settings.guesses && is_consecutive(head.first_column) &&
                                    head.first_column.back() > 1);
  std::set<ColumnPlaces> fits;
  bool fits_but_for_index = false;
  for (const bool index : {false, true}) {
    for (const bool with_dropped : {false, true}) {
      ColumnPlaces places;
      size_t columns = index ? 1 : 0;
      for (const Schema::Column& column : schema.columns) {
        if (column.use == Use::kept) places.push_back(columns);
        columns += column.use == Use::kept || (with_dropped && column.use == Use::dropped) ? 1 : 0;
      }
      if (columns != count_columns(head)) continue;
      const bool plausible =
          index ? !cannot_have_index(head) && (had_index || may_count) : !counts || places[0] > 0;
      if (settings.index ? *settings.index == index : plausible) {
        fits.insert(places);
      } else {
        fits_but_for_index = true;
      }
    }
  }
  const bool only_by_short_count = !settings.index && !had_index && !counts && fits.size() == 1 &&
                                   count_columns(head) != schema.width() &&
                                   count_columns(head) != schema.columns.size();
  if (only_by_short_count) refuse_first_column("it has one column more than the training data");
  if (fits.size() == 1) return *fits.begin();
  if (fits.size() > 1) refuse_first_column("it fits the training data's columns in two ways");
  const std::string cause = fmt::format("its rows have {}, and the model's data has {}",
                                        counted(count_columns(head), "value"), schema.width());
  if (fits_but_for_index && !settings.index)
    refuse_first_column(count_columns(head) == schema.width()
                            ? "it has as many columns as the model, but the first counts its rows"
                            : cause);
  refuse("{}{}", cause,
         schema.columns.size() > schema.width()
             ? fmt::format(", out of {} in the training file", schema.columns.size())
             : "");
}

}  // namespace

size_t count_columns(const FileHead& head) {
  const double columns =
      std::accumulate(head.shape.begin(), head.shape.end(), 1.0, std::multiplies());
  if (columns > kMaxWidth)
    refuse("its {:.0f} columns are over the limit of {}", columns, kMaxWidth);
  return size_t(columns);
}

Schema Schema::of_kept(size_t width, const std::vector<std::string>& names) {
  Schema schema{std::vector<Column>(width), names.empty() ? Header::none : Header::named, true};
  for (size_t c = 0; c < names.size(); ++c) schema.columns.at(c).name = names[c];
  return schema;
}

size_t Schema::width() const {
  return size_t(std::ranges::count(columns, Use::kept, &Column::use));
}

std::vector<std::string> Schema::kept_names() const {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (column.use == Use::kept) names.push_back(column.name);
  }
  return std::ranges::all_of(names, &std::string::empty) ? std::vector<std::string>() : names;
}

ColumnPlaces kept_places(const Schema& schema) {
  ColumnPlaces places;
  for (size_t c = 0; c < schema.columns.size(); ++c) {
    if (schema.columns[c].use == Use::kept) places.push_back(c);
  }
  return places;
}

std::vector<uint64_t> columns_named(const std::string& list, const FileHead& head, bool has_index) {
  std::vector<uint64_t> places;
  const bool is_one_name = std::ranges::count(head.names, list) > 0;  // as "mg/l" may be
  for (const std::string& word : is_one_name ? std::vector{list} : split(list, "/")) {
    if (!word.empty())
      std::ranges::copy(columns_meant(word, head, has_index ? 1 : 0), std::back_inserter(places));
  }
  return places;
}

bool has_doubtful_ids(const Schema& schema, const FileHead& head, const LayoutSettings& settings) {
  return !settings.index && !settings.guesses && schema.columns[0].use == Use::kept &&
         may_hold_ids(head);
}

void refuse_doubtful_ids(const FileHead& head) {
  refuse_first_column(
      fmt::format("its first column, from {} on, looks like ids", head.first_column[0]));
}

Schema decide_schema(const FileHead& head, const LayoutSettings& settings) {
  Schema schema = Schema::of_kept(count_columns(head), head.names);
  schema.header = head.header;
  schema.partial = false;
  const bool has_index = settings.index.value_or(shows_index(head));
  const bool careful = !settings.index && !settings.guesses;
  for (const std::string& word : split(settings.drop_columns, "/")) {
    if (careful && has_index && !head.unnamed_index && (word == "1" || word.starts_with("1-")))
      refuse_first_column(
          "its first column counts the rows, so --drop-columns 1 could mean that one or the next");
  }
  for (const uint64_t column : in_context(
           "--drop-columns", [&] { return columns_named(settings.drop_columns, head, has_index); }))
    schema.columns[column].use = Use::dropped;
  if (has_index && !schema.columns.empty()) schema.columns[0].use = Use::index;
  if (schema.width() == 0) refuse("no column is left to read");
  return schema;
}

ColumnPlaces fit_to_schema(const Schema& schema, const FileHead& head,
                           const LayoutSettings& settings) {
  ColumnPlaces places = places_by_name(schema, head);
  if (!places.empty()) return places;
  refuse_lacking_column(schema, head);
  const size_t own_columns =
      count_columns(head) - (settings.index.value_or(shows_index(head)) ? 1 : 0);
  // Where the dropped columns are not known, the file is laid out as a training file would be.
  const bool laid_out_anew =
      schema.partial && !settings.drop_columns.empty() && own_columns > schema.width();
  places = laid_out_anew ? kept_places(decide_schema(head, settings))
                         : places_by_position(schema, head, settings);
  if (places.size() != schema.width()) {
    refuse("its rows have {}, and the model's data has {}", counted(places.size(), "value"),
           schema.width());
  }
  check_names(schema, head, places);
  return places;
}

HeaderRule header_rule_for(const Schema* schema, const LayoutSettings& settings) {
  HeaderRule rule{.given = settings.header, .odd_row_is_data = settings.guesses};
  if (schema != nullptr && !schema->partial && schema->header != Header::named)
    rule.counting_row_is_header = schema->header == Header::numbered;
  if (settings.guesses) rule.counting_row_is_header = true;
  if (schema == nullptr || schema->header != Header::named) return rule;
  for (const Schema::Column& column : schema->columns) rule.names.push_back(column.name);
  return rule;
}

}  // namespace helmholtz
