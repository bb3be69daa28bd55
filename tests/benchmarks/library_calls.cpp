// Prints the seconds that each call of the library takes for so many rows of a model of a table.
//
// usage: library_calls RUN ROWS
#include <helmholtz/helmholtz.h>

#include <chrono>
#include <functional>
#include <iostream>

namespace {

void print_seconds(const std::function<void()>& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()
            << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const helmholtz::Run run = helmholtz::Run::open(argv[1]);
  const size_t count = std::stoul(argv[2]);
  const helmholtz::TextRows rows = run.sample_cells(count, {});
  helmholtz::TextRows with_gaps = rows;
  for (size_t cell = 0; cell < rows.cells.size(); cell += 11) with_gaps.cells[cell].clear();

  print_seconds([&] { run.score_cells(rows, 100); });
  print_seconds([&] { run.score_cells(rows); });
  print_seconds([&] { run.impute_cells(with_gaps); });
  print_seconds([&] { run.sample_cells(count, {}); });
  print_seconds([&] { run.sample_cells(count, {{"c0", "a"}}); });
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
