// The formats of data files. Each reader hands its rows to a RowSink.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/files.h"
#include "formats/row_sink.h"

namespace helmholtz {

// Fills the buffer, unless the bytes end first, and returns how many there were.
using ByteSource = std::function<size_t(char* buffer, size_t size)>;

void read_delimited_text(const ByteSource& source, RowSink& rows);
void read_npy(const ByteSource& source, RowSink& rows);
void read_idx(const ByteSource& source, RowSink& rows);

// For an array whose first axis counts the examples.
void begin_array(const std::vector<size_t>& shape, RowSink& rows);

// For each element of an example of such an array, its place among them in Fortran order.
std::vector<size_t> fortran_places(const std::vector<size_t>& shape);

// A file that holds several arrays. `bytes` is empty unless the file had to be decompressed.
struct Archive {
  fs::path path;
  std::string bytes;
  std::string array;  // may be empty if there is only one
};
void read_npz(const Archive& archive, RowSink& rows);
void read_hdf5(const Archive& archive, RowSink& rows);

// Any of the above, gzipped or not, told apart by their first bytes. `source` is FILE or FILE:NAME.
void read_rows(const std::string& source, RowSink& rows);

// The file that a source names.
fs::path file_of(const std::string& source);

}  // namespace helmholtz
