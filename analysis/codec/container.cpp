#include "analysis/codec/container.h"

#include <cstring>

#include "core/error.h"
#include "formats/checksum.h"

namespace helmholtz {
namespace {

constexpr uint32_t kMagic = 0x42424D48;  // "HMBB"
constexpr uint32_t kVersionOfBits = 1;
constexpr uint32_t kVersionOfCells = 2;

// All fields are little-endian. Each `check` is the CRC-32 of the fields before it.
struct FileHeader {
  uint32_t magic = kMagic;
  uint32_t version = 0;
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

uint32_t model_of(const BitsBackCoder& coder, const Coding& coding, bool has_cells) {
  return has_cells ? fingerprint_of(coding, coder.fingerprint()) : coder.fingerprint();
}

uint32_t content_of(ConstBits rows, uint64_t first_row) {
  return checksum(bytes_of(std::span(rows.data, rows.rows * rows.stride)), uint32_t(first_row));
}

}  // namespace

size_t block_rows_for(size_t width) {
  return std::clamp<size_t>((size_t{1} << 23U) / width, 16, 65'536);
}

ContainerWriter::ContainerWriter(const fs::path& path, BitsBackCoder& coder, const Coding& coding)
    : file_(path, std::ios::binary), coder_(coder), coding_(coding) {
  file_ << bytes_in(FileHeader{});
}

void ContainerWriter::add_block(const DataRows& data, const std::vector<uint32_t>& details) {
  const ConstBits rows = data.states;
  std::vector<uint32_t> message = coder_.encode(data);
  has_cells_ = !details.empty();
  message.insert(message.end(), details.begin(), details.end());
  if (has_cells_) message.push_back(uint32_t(details.size()));
  BlockHeader header{uint32_t(rows.rows), uint32_t(message.size()), content_of(rows, rows_)};
  header.check = checksum(bytes_of(message), check_of(header));
  if (!(file_ << bytes_in(header) << bytes_of(message))) fail("{}", std::strerror(errno));
  rows_ += rows.rows;
}

void ContainerWriter::finish(ImageShape image) {
  FileHeader header{.version = has_cells_ ? kVersionOfCells : kVersionOfBits,
                    .rows = rows_,
                    .width = uint32_t(coding_.columns.size()),
                    .image_height = uint32_t(image.height),
                    .model = model_of(coder_, coding_, has_cells_)};
  header.check = check_of(header);
  file_.seekp(0) << bytes_in(header);
  file_.close();
  if (!file_) fail("{}", std::strerror(errno));
}

ContainerReader::ContainerReader(const fs::path& path, BitsBackCoder& coder, const Coding& coding)
    : path_(path), file_(path, std::ios::binary), coder_(coder), coding_(coding) {
  std::error_code error;
  bytes_left_ = fs::file_size(path, error);
  if (error || !file_)
    refuse("{}: {}", path.string(), error ? error.message() : std::strerror(errno));
  FileHeader header;
  read(&header, sizeof(header));
  if (header.magic != kMagic) refuse("{} was not made by helmholtz compress", path.string());
  if (header.version > kVersionOfCells) {
    refuse("{} has format {}, and this version reads up to {}: it is newer, or damaged",
           path.string(), header.version, kVersionOfCells);
  }
  if (header.check != check_of(header) || header.rows == 0)
    refuse("{} is damaged: its header fails its checksum", path.string());
  has_cells_ = header.version == kVersionOfCells;
  if (header.model != model_of(coder, coding, has_cells_) ||
      header.width != coding.columns.size()) {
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
  if (has_cells_) {
    require(!message.empty() && message.back() < message.size());
    const auto start = message.end() - 1 - message.back();
    details_ = std::make_unique<DetailDecoder>(coding_, std::vector(start, message.end() - 1),
                                               header.rows);
    message.erase(start, message.end());
  }
  BitMatrix rows =
      coder_.decode(std::move(message), header.rows, details_ ? details_->modelled() : ConstBits{});
  require(header.content == content_of(rows, rows_read_));
  rows_read_ += header.rows;
  if (rows_read_ == rows_ && bytes_left_ > 0)
    refuse("{} is damaged: it goes on after its last row", path_.string());
  return rows;
}

CellRow ContainerReader::next_cells() {
  if (next_in_block_ == block_.rows())
    std::tie(block_, next_in_block_) = std::pair(next_block(), 0);
  return details_->next_row(block_[next_in_block_++]);
}

}  // namespace helmholtz
