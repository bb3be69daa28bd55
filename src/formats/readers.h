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

ByteSource source_of(std::string_view bytes);  // which must outlive it
std::string read_all(const ByteSource& source);

void read_delimited_text(const ByteSource& source, RowSink& rows);
void read_idx(const ByteSource& source, RowSink& rows);

// These take the whole text. `head` is its start.
bool is_arff(std::string_view head);
bool is_libsvm(std::string_view head);
void read_arff(std::string_view text, RowSink& rows);
void read_libsvm(std::string_view text, RowSink& rows);
void read_genotypes(std::string_view text, RowSink& rows);

// Each names the format, and the line that converts it.
void refuse_foreign_formats(std::string_view head);
[[noreturn]] void refuse_spreadsheet();

// Numbers that follow each other with nothing between them.
struct RawArray {
  std::string type;  // in NumPy's spelling, such as "f4"
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<size_t> shape;
};

RawArray read_npy_header(const ByteSource& source);
void read_raw(const RawArray& array, const ByteSource& source, RowSink& rows);
std::vector<double> read_raw_list(RawArray array, const ByteSource& source);  // of one axis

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
void read_matlab(const Archive& archive, RowSink& rows);

// The `wanted` one of the names, or the only one.
std::string choose_array(std::string wanted, const std::vector<std::string>& names);

// Any of the above, gzipped or not, told apart by their first bytes. `source` is FILE or FILE:NAME.
void read_rows(const std::string& source, RowSink& rows);

// The file that a source names.
fs::path file_of(const std::string& source);

}  // namespace helmholtz
