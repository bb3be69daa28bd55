// MATLAB's files of version 5, through matio. Those of version 7.3 are HDF5.
#include <matio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <memory>

#include "core/error.h"
#include "core/limits.h"
#include "formats/files.h"
#include "formats/readers.h"
#include "formats/sparse_rows.h"

namespace helmholtz {
namespace {

using Variable = std::unique_ptr<matvar_t, void (*)(matvar_t*)>;

// matio reports damage through a function that it gives no context.
std::string& matio_complaint() {
  static std::string complaint;
  return complaint;
}

void check_matio(bool succeeded) {
  if (!succeeded || !matio_complaint().empty())
    refuse("the file is truncated or damaged: {}", matio_complaint());
}

// In NumPy's spelling.
std::string type_of(const matvar_t& variable) {
  static const std::map<matio_types, std::string> kTypes{
      {MAT_T_INT8, "i1"},   {MAT_T_UINT8, "u1"},  {MAT_T_INT16, "i2"}, {MAT_T_UINT16, "u2"},
      {MAT_T_INT32, "i4"},  {MAT_T_UINT32, "u4"}, {MAT_T_INT64, "i8"}, {MAT_T_UINT64, "u8"},
      {MAT_T_SINGLE, "f4"}, {MAT_T_DOUBLE, "f8"}};
  check_matio(kTypes.contains(variable.data_type));
  return kTypes.at(variable.data_type);
}

bool holds_numbers(const matvar_t& variable) {
  return variable.class_type >= MAT_C_SPARSE && variable.class_type <= MAT_C_UINT64 &&
         variable.isComplex == 0 && variable.name != nullptr && variable.dims != nullptr;
}

// A sparse matrix is kept by columns.
void read_sparse_variable(const matvar_t& variable, RowSink& rows) {
  const auto& sparse = *static_cast<const mat_sparse_t*>(variable.data);
  check_matio(variable.rank == 2 && sparse.njc == variable.dims[1] + 1);
  const std::string_view bytes(static_cast<const char*>(sparse.data),
                               sparse.ndata * Mat_SizeOf(variable.data_type));
  std::vector<SparseEntry> entries = compressed_entries(
      std::vector<double>(sparse.jc, sparse.jc + sparse.njc),
      std::vector<double>(sparse.ir, sparse.ir + sparse.nir),
      read_raw_list({type_of(variable), false, false, {sparse.ndata}}, source_of(bytes)));
  transpose(entries);
  add_sparse_rows({.shape = {variable.dims[1]}, .rows = variable.dims[0]}, std::move(entries),
                  rows);
}

void read_matlab_file(const fs::path& path, const std::string& array, RowSink& rows) {
  matio_complaint().clear();
  // The message is const only from some version of matio on.
  Mat_LogInitFunc("", [](int level, auto* message) {
    if (level <= (MATIO_LOG_LEVEL_CRITICAL)) matio_complaint() = message;
  });
  const std::unique_ptr<mat_t, int (*)(mat_t*)> file(Mat_Open(path.c_str(), MAT_ACC_RDONLY),
                                                     Mat_Close);
  check_matio(file != nullptr);
  std::map<std::string, Variable> variables;
  std::vector<std::string> names;
  while (Variable variable{Mat_VarReadNextInfo(file.get()), Mat_VarFree}) {
    if (!holds_numbers(*variable)) continue;
    names.emplace_back(variable->name);
    variables.emplace(names.back(), std::move(variable));
  }
  check_matio(true);
  matvar_t& variable = *variables.at(choose_array(array, names));
  const std::vector<size_t> shape(variable.dims, variable.dims + variable.rank);
  const bool sparse = variable.class_type == MAT_C_SPARSE;
  // Deflate shrinks by at most 1,032 to 1, and a value takes at least a byte.
  double values = 1;
  for (const size_t size : shape) values *= double(size);
  if (!sparse && values > 1032 * double(fs::file_size(path)))
    refuse("the file is truncated or damaged: it is too small for {:.0f} values", values);
  if (!sparse) require_memory(16 * values, "reading it");
  check_matio(Mat_VarReadDataAll(file.get(), &variable) == 0 && variable.data != nullptr);
  if (sparse) return read_sparse_variable(variable, rows);
  read_raw({type_of(variable), false, true, shape},
           source_of({static_cast<const char*>(variable.data), variable.nbytes}), rows);
}

}  // namespace

// matio reads only files, so one that was gzipped gets a file in memory.
void read_matlab(const Archive& archive, RowSink& rows) {
  if (archive.bytes.empty()) return read_matlab_file(archive.path, archive.array, rows);
  const std::unique_ptr<FILE, int (*)(FILE*)> memory(fdopen(memfd_create("mat", MFD_CLOEXEC), "w"),
                                                     fclose);
  if (!memory) fail("{}", std::strerror(errno));
  const fs::path path = fmt::format("/proc/self/fd/{}", fileno(memory.get()));
  write_file(path, archive.bytes);
  read_matlab_file(path, archive.array, rows);
}

}  // namespace helmholtz
