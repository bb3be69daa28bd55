#include "formats/checksum.h"

#include <zlib.h>

#include <vector>

namespace helmholtz {

size_t gzipped_size(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::vector<Bytef> out(size);
  compress(out.data(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return size;
}

uint32_t checksum(std::string_view bytes, uint32_t so_far) {
  if (bytes.empty()) return so_far;  // zlib takes a null pointer as a request to start again
  return uint32_t(crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace helmholtz
