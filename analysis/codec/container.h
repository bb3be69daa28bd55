// The compressed file. docs/compression.md describes the format.
#pragma once

#include <fstream>

#include "analysis/codec/bits_back.h"
#include "analysis/codec/details.h"
#include "data/data_settings.h"
#include "formats/files.h"

namespace helmholtz {

// How many rows a block holds at most.
size_t block_rows_for(size_t width);

class ContainerWriter {
 public:
  ContainerWriter(const fs::path& path, BitsBackCoder& coder, const Coding& coding);
  // Either all blocks of a file have the `details` of cells, or none has.
  void add_block(const DataRows& data, const std::vector<uint32_t>& details = {});
  void finish(ImageShape image);

 private:
  std::ofstream file_;
  BitsBackCoder& coder_;
  const Coding& coding_;
  uint64_t rows_ = 0;
  bool has_cells_ = false;
};

// It refuses, naming the file, one that is damaged, truncated or made with another model.
class ContainerReader {
 public:
  ContainerReader(const fs::path& path, BitsBackCoder& coder, const Coding& coding);
  size_t rows() const { return rows_; }
  ImageShape image() const { return image_; }
  bool has_cells() const { return has_cells_; }

  BitMatrix next_block();
  CellRow next_cells();  // one row, in place of the blocks of a file that has cells

 private:
  void read(void* out, size_t bytes);

  fs::path path_;
  std::ifstream file_;
  BitsBackCoder& coder_;
  const Coding& coding_;
  bool has_cells_ = false;
  std::unique_ptr<DetailDecoder> details_;
  BitMatrix block_;
  size_t next_in_block_ = 0;
  uint64_t bytes_left_ = 0;
  uint64_t rows_ = 0;
  uint64_t rows_read_ = 0;
  ImageShape image_;
};

}  // namespace helmholtz
