// Formats that are known by their first bytes, only to be refused with the way to convert them.

#include "core/error.h"

#include <vector>
#include "formats/readers.h"

namespace helmholtz {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::vector<std::string_view> signatures;
  const char* name;
  const char* pandas_reader;  // null if `command` converts it
  const char* command = nullptr;
};

[[noreturn]] void refuse_format(const ForeignFormat& format) {
  if (format.pandas_reader == nullptr)
    refuse("it is {}; convert it with: {}", format.name, format.command);
  refuse(
      "it is {}; convert it with: python -c \"import pandas; pandas.{}.to_csv('table.csv', "
      "index=False)\"",
      format.name, format.pandas_reader);
}

const ForeignFormat& excel() {
  static const ForeignFormat kExcel{
      {"\xD0\xCF\x11\xE0"}, "an Excel or OpenDocument spreadsheet", "read_excel('FILE')"};
  return kExcel;
}

}  // namespace

void refuse_spreadsheet() { refuse_format(excel()); }

void refuse_foreign_formats(std::string_view head) {
  static const std::vector<ForeignFormat> kFormats{
      excel(),
      {{"PAR1\x15"}, "a Parquet file", "read_parquet('FILE')"},
      {{"ARROW1\0"sv}, "a Feather or Arrow file", "read_feather('FILE')"},
      {{"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05", "(lp0\n", "(dp0\n"},
       "a Python pickle, which can run code when it is opened",
       "DataFrame(pandas.read_pickle('FILE'))"},
      {{"<stata_dta>"}, "a Stata file", "read_stata('FILE')"},
      {{"$FL2@", "$FL3@"}, "an SPSS file", "read_spss('FILE')"},
      {{"RDX2\n", "RDX3\n", "RDA2\n", "RDA3\n"},
       "R data",
       nullptr,
       "Rscript -e \"write.csv(get(load('FILE')), 'table.csv', row.names=FALSE)\""},
      {{"X\n\0\0\0"sv},
       "R data",
       nullptr,
       "Rscript -e \"write.csv(readRDS('FILE'), 'table.csv', row.names=FALSE)\""},
      {{"BZh91AY", "BZh11AY"},
       "compressed by bzip2 (as R data may be)",
       nullptr,
       "bunzip2 -c FILE > table"},
      {{"\xFD"
        "7zXZ"},
       "compressed by xz (as R data may be)",
       nullptr,
       "xz -dc FILE > table"}};
  for (const ForeignFormat& format : kFormats) {
    for (const std::string_view signature : format.signatures) {
      if (head.starts_with(signature)) refuse_format(format);
    }
  }
}

}  // namespace helmholtz
