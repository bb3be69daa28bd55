// The layout of the training file. It is decided once and stored with the run, and every later file
// is held to it.
#pragma once

#include <string>
#include <vector>

#include "data/data_settings.h"
#include "formats/row_sink.h"

namespace helmholtz {

struct Schema {
  enum class Use { kept, dropped, index };
  struct Column {
    std::string name;  // may be empty
    Use use = Use::kept;

    bool operator==(const Column&) const = default;
  };

  std::vector<Column> columns;
  Header header = Header::none;
  // Only the kept columns are known, as for data that came from no table and for runs of format 1.
  bool partial = false;

  bool operator==(const Schema&) const = default;

  // A partial schema. `names` may be empty.
  static Schema of_kept(size_t width, const std::vector<std::string>& names = {});

  size_t width() const;                         // the number of kept columns
  std::vector<std::string> kept_names() const;  // none if they have no names
};

// For each of the model's columns, its place in a file, from 0.
using ColumnPlaces = std::vector<size_t>;

// For a training file.
Schema decide_schema(const FileHead& head, const LayoutSettings& settings);
// Whether its first column could be an index or a measurement.
bool has_doubtful_ids(const Schema& schema, const FileHead& head, const LayoutSettings& settings);
[[noreturn]] void refuse_doubtful_ids(const FileHead& head);

// The places of a list as --drop-columns takes one. Its numbers count from 1, after any index.
std::vector<uint64_t> columns_named(const std::string& list, const FileHead& head, bool has_index);

ColumnPlaces kept_places(const Schema& schema);

// For a later file, which fits the schema in exactly one way, or is refused.
ColumnPlaces fit_to_schema(const Schema& schema, const FileHead& head,
                           const LayoutSettings& settings);

// `schema` is null for the training file.
HeaderRule header_rule_for(const Schema* schema, const LayoutSettings& settings);

size_t count_columns(const FileHead& head);

}  // namespace helmholtz
