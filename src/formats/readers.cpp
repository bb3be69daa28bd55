#include "formats/readers.h"

#include <zlib.h>

#include <cstring>
#include <memory>

#include "core/error.h"
#include "core/limits.h"
#include "formats/hdf5.h"

namespace helmholtz {
namespace {

using namespace std::string_view_literals;

// zlib passes a file that is not gzipped through as it is.
size_t read_some(gzFile file, char* buffer, size_t size) {
  const size_t count = gzfread(buffer, 1, size, file);
  int status = Z_OK;
  const std::string_view message = gzerror(file, &status);
  if (status == Z_BUF_ERROR) refuse("the file is truncated: its gzip stream ends early");
  if (status != Z_OK) refuse("the file is damaged:{}", message.substr(message.rfind(':') + 1));
  return count;
}

void read_any(const fs::path& path, const std::string& array, RowSink& rows) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) refuse("{}", std::strerror(errno));
  gzbuffer(file.get(), 1U << 17U);
  std::string head(std::max<size_t>(hdf5::kSignatureReach, 1U << 16U), '\0');
  head.resize(read_some(file.get(), head.data(), head.size()));
  size_t replayed = 0;
  const ByteSource source = [&](char* buffer, size_t size) {
    const size_t from_head = head.copy(buffer, size, replayed);
    replayed += from_head;
    return from_head + read_some(file.get(), buffer + from_head, size - from_head);
  };

  const bool zip = head.starts_with("PK\3\4") || head.starts_with("PK\5\6");
  const bool is_hdf5 = !zip && (hdf5::has_signature(head) || hdf5::is_file(path));
  if (zip || is_hdf5 || head.starts_with("MATLAB 5.0")) {
    const Archive archive{path, gzdirect(file.get()) != 0 ? "" : read_all(source), array};
    return (zip ? read_npz : (is_hdf5 ? read_hdf5 : read_matlab))(archive, rows);
  }
  refuse_foreign_formats(head);
  if (!array.empty()) refuse("only .npz, MATLAB and HDF5 files hold named arrays");
  if (head.starts_with("\x93NUMPY") || path.extension() == ".npy")
    return read_raw(read_npy_header(source), source, rows);
  if (head.starts_with("\0\0"sv)) return read_idx(source, rows);
  if (is_arff(head)) return read_arff(read_all(source), rows);
  if (is_libsvm(head)) return read_libsvm(read_all(source), rows);
  if ((path.extension() == ".gz" ? path.stem() : path).extension() == ".geno")
    return read_genotypes(read_all(source), rows);
  read_delimited_text(source, rows);
}

}  // namespace

ByteSource source_of(std::string_view bytes) {
  return [bytes](char* buffer, size_t size) mutable {
    const size_t count = bytes.copy(buffer, size);
    bytes.remove_prefix(count);
    return count;
  };
}

std::string read_all(const ByteSource& source) {
  std::string bytes;
  for (size_t filled = 0; filled == bytes.size();) {
    require_memory(3.0 * double(filled), "reading it");
    bytes.resize(2 * filled + 4096);
    filled += source(&bytes[filled], bytes.size() - filled);
    if (filled < bytes.size()) return bytes.erase(filled);
  }
  return bytes;
}

fs::path file_of(const std::string& source) {
  std::error_code ignored;
  for (size_t end = source.size(); end != std::string::npos && end > 0;
       end = source.rfind(':', end - 1)) {
    if (fs::exists(source.substr(0, end), ignored)) return source.substr(0, end);
  }
  return source;
}

void begin_array(const std::vector<size_t>& shape, RowSink& rows) {
  if (shape.size() < 2) refuse("the array needs two or more axes, the first for the examples");
  rows.begin({.shape = {shape.begin() + 1, shape.end()}, .rows = shape[0]});
}

void read_rows(const std::string& source, RowSink& rows) {
  const fs::path path = file_of(source);
  read_any(path, source.substr(std::min(source.size(), path.string().size() + 1)), rows);
}

}  // namespace helmholtz
