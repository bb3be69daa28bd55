// The formats of data files. Each reader hands its rows to a Collector.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "data/collector.h"
#include "formats/files.h"

namespace helmholtz {

// Fills the buffer, unless the bytes end first, and returns how many there were.
using ByteSource = std::function<size_t(char* buffer, size_t size)>;

void read_delimited_text(const ByteSource& source, Collector& rows);
void read_npy(const ByteSource& source, Collector& rows);
void read_idx(const ByteSource& source, Collector& rows);

// A file that holds several arrays. `bytes` is empty unless the file had to be decompressed.
struct Archive {
  fs::path path;
  std::string bytes;
  std::string array;  // may be empty if there is only one
};
void read_npz(const Archive& archive, Collector& rows);
void read_hdf5(const Archive& archive, Collector& rows);

// Any of the above, gzipped or not, told apart by their first bytes. `source` is FILE or FILE:NAME.
Examples read_examples(const std::string& source, const ReadOptions& options);

// The file that a source names.
fs::path file_of(const std::string& source);

}  // namespace helmholtz
