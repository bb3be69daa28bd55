// From a file of any format to its examples: columns are chosen, and values checked and stored.
#pragma once

#include <functional>
#include <string>

#include "data/coding.h"
#include "data/examples.h"
#include "data/file_text.h"
#include "data/schema.h"

namespace helmholtz {

// What, beside 0 and 1, makes a binary reading give a table of cells, where it would otherwise be
// refused.
enum class Leeway { none, gaps, anything };

struct ReadOptions {
  LayoutSettings layout = {};
  const Schema* schema = nullptr;  // that a later file is held to; null for a training file
  bool binary = false;             // refuse anything but 0 and 1, and keep bits
  bool precise = false;            // refuse a column whose differences are lost in single precision

  Leeway leeway = Leeway::none;
  bool always_cells = false;
  KindSettings kinds = {};
  const Coding* coding = nullptr;  // if given, the account tells of cells that are new to it
  FileText* text = nullptr;        // if given, it gets all cells as they were written
  // If given, it takes the rows in blocks, and all that is returned is the last block.
  std::function<void(const BitMatrix&)> take_block = {};
  size_t block_rows = 0;
};

struct DataFile {
  Examples rows;
  Schema schema;         // of a training file
  std::string account;   // one line on what was taken and what was passed over
  CellTable cells = {};  // in place of the rows, which then have only their image shape
  FileHead head = {};
  ColumnPlaces places = {};  // of its columns in the file

  bool has_cells() const { return cells.rows > 0; }
  size_t count() const { return has_cells() ? cells.rows : rows.count(); }
  size_t width() const { return has_cells() ? cells.columns.size() : rows.width(); }
};

// `source` is FILE or FILE:NAME. A refusal names it.
DataFile read_data_file(const std::string& source, const ReadOptions& options);

// Rows that are in memory, one after another, checked and stored as a file's would be.
// `add` gives them to the sink.
DataFile check_rows(size_t width, const ReadOptions& options,
                    const std::function<void(RowSink&)>& add);

}  // namespace helmholtz
