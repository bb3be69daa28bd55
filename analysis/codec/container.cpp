#include "analysis/codec/container.h"

#include <cstring>

#include "core/error.h"
#include "formats/checksum.h"

namespace helmholtz {
namespace {

constexpr uint32_t kMagic = 0x42424D48;  // "HMBB"
constexpr uint32_t kVersion = 1;

// All fields are little-endian. Each `check` is the CRC-32 of the fields before it.
struct FileHeader {
  uint32_t magic = kMagic;
  uint32_t version = kVersion;
  uint64_t rows = 0;
  uint32_t width = 0;
  uint32_t image_height = 0;
  uint32_t model = 0;
  uint32_t check = 0;
};

struct BlockHeader {
  uint32_t rows = 0;
  uint32_t words = 0;
  uint32_t content = 0;  // of the decoded rows, continued from the number of the first
  uint32_t check = 0;    // continued over the words
};

template <class T>
std::string_view bytes_in(const T& header) {
  return {reinterpret_cast<const char*>(&header), sizeof(header)};
}

template <class T>
uint32_t check_of(const T& header) {
  return checksum(bytes_in(header).substr(0, offsetof(T, check)));
}

uint32_t content_of(ConstBits rows, uint64_t first_row) {
  return checksum(bytes_of(std::span(rows.data, rows.rows * rows.stride)), uint32_t(first_row));
}

}  // namespace

size_t block_rows_for(size_t width) {
  return std::clamp<size_t>((size_t{1} << 23U) / width, 16, 65'536);
}

ContainerWriter::ContainerWriter(const fs::path& path, BitsBackCoder& coder)
    : file_(path, std::ios::binary), coder_(coder) {
  file_ << bytes_in(FileHeader{});
}

void ContainerWriter::add_block(ConstBits rows) {
  const std::vector<uint32_t> message = coder_.encode(rows);
  BlockHeader header{uint32_t(rows.rows), uint32_t(message.size()), content_of(rows, rows_)};
  header.check = checksum(bytes_of(message), check_of(header));
  if (!(file_ << bytes_in(header) << bytes_of(message))) fail("{}", std::strerror(errno));
  rows_ += rows.rows;
}

void ContainerWriter::finish(ImageShape image) {
  FileHeader header{.rows = rows_,
                    .width = uint32_t(coder_.width()),
                    .image_height = uint32_t(image.height),
                    .model = coder_.fingerprint()};
  header.check = check_of(header);
  file_.seekp(0) << bytes_in(header);
  file_.close();
  if (!file_) fail("{}", std::strerror(errno));
}

ContainerReader::ContainerReader(const fs::path& path, BitsBackCoder& coder)
    : path_(path), file_(path, std::ios::binary), coder_(coder) {
  std::error_code error;
  bytes_left_ = fs::file_size(path, error);
  if (error || !file_)
    refuse("{}: {}", path.string(), error ? error.message() : std::strerror(errno));
  FileHeader header;
  read(&header, sizeof(header));
  if (header.magic != kMagic) refuse("{} was not made by helmholtz compress", path.string());
  if (header.version > kVersion) {
    refuse("{} has format {}, and this version reads up to {}: it is newer, or damaged",
           path.string(), header.version, kVersion);
  }
  if (header.check != check_of(header) || header.rows == 0)
    refuse("{} is damaged: its header fails its checksum", path.string());
  if (header.model != coder.fingerprint() || header.width != coder.width()) {
    refuse("{} was compressed with another model, or other --parameters", path.string());
  }
  rows_ = header.rows;
  if (header.image_height > 0) image_ = {header.image_height, header.width / header.image_height};
}

void ContainerReader::read(void* out, size_t bytes) {
  if (!file_.read(static_cast<char*>(out), std::streamsize(bytes)))
    refuse("{} is truncated", path_.string());
  bytes_left_ -= bytes;
}

BitMatrix ContainerReader::next_block() {
  const auto require = [&](bool holds) {
    if (!holds)
      refuse("{} is damaged in the block that starts at row {}", path_.string(), rows_read_ + 1);
  };
  BlockHeader header;
  read(&header, sizeof(header));
  if (header.words > bytes_left_ / sizeof(uint32_t))
    refuse("{} is truncated or damaged", path_.string());
  std::vector<uint32_t> message(header.words);
  read(message.data(), bytes_of(message).size());
  require(header.check == checksum(bytes_of(message), check_of(header)));
  require(header.rows > 0 &&
          header.rows <= std::min(rows_ - rows_read_, block_rows_for(coder_.width())));
  BitMatrix rows = coder_.decode(std::move(message), header.rows);
  require(header.content == content_of(rows, rows_read_));
  rows_read_ += header.rows;
  if (rows_read_ == rows_ && bytes_left_ > 0)
    refuse("{} is damaged: it goes on after its last row", path_.string());
  return rows;
}

}  // namespace helmholtz
