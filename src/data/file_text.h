// Every cell of a file as it was written, for outputs that repeat them.
#pragma once

#include <string>
#include <vector>

#include "formats/row_sink.h"

namespace helmholtz {

class FileText {
 public:
  void add(std::string_view cell) { (bytes_ += cell) += '\0'; }

  std::string_view bytes() const { return bytes_; }

  // Goes through the rows once.
  class Cursor {
   public:
    explicit Cursor(const FileText& text) : rest_(text.bytes_) {}
    std::vector<std::string_view> next_row(size_t columns);

   private:
    std::string_view rest_;
  };

 private:
  std::string bytes_;
};

// Passes rows on to another sink, and keeps their text.
class TextKeeper final : public RowSink {
 public:
  TextKeeper(RowSink& next, FileText& text) : next_(next), text_(text) {}

  HeaderRule header_rule() const override { return next_.header_rule(); }
  std::vector<bool> begin(const FileHead& head) override { return next_.begin(head); }
  void add(std::span<const uint8_t> rows, const char* place, size_t number) override;
  void add(std::span<const float> rows, const char* place, size_t number) override;
  void add(std::span<const double> rows, const char* place, size_t number) override;
  void add(std::span<const TextCell> row, size_t line) override;
  bool wants_spelling() const override { return true; }
  bool wants_every_row() const override { return true; }
  void passed_over(const std::string& what) override { next_.passed_over(what); }

 private:
  void add_numbers(const auto& rows, const char* place, size_t number);

  RowSink& next_;
  FileText& text_;
};

}  // namespace helmholtz
