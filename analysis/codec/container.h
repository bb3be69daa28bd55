// The compressed file. docs/compression.md describes the format.
#pragma once

#include <fstream>

#include "analysis/codec/bits_back.h"
#include "data/data_settings.h"
#include "formats/files.h"

namespace helmholtz {

// How many rows a block holds at most.
size_t block_rows_for(size_t width);

class ContainerWriter {
 public:
  ContainerWriter(const fs::path& path, BitsBackCoder& coder);
  void add_block(ConstBits rows);
  void finish(ImageShape image);

 private:
  std::ofstream file_;
  BitsBackCoder& coder_;
  uint64_t rows_ = 0;
};

// It refuses, naming the file, one that is damaged, truncated or made with another model.
class ContainerReader {
 public:
  ContainerReader(const fs::path& path, BitsBackCoder& coder);
  size_t rows() const { return rows_; }
  ImageShape image() const { return image_; }
  BitMatrix next_block();

 private:
  void read(void* out, size_t bytes);

  fs::path path_;
  std::ifstream file_;
  BitsBackCoder& coder_;
  uint64_t bytes_left_ = 0;
  uint64_t rows_ = 0;
  uint64_t rows_read_ = 0;
  ImageShape image_;
};

}  // namespace helmholtz
