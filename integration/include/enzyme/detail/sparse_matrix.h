// A matrix in compressed rows, and its assembly from entries that come in any order.
#ifndef ENZYME_CC_DETAIL_SPARSE_MATRIX_H
#define ENZYME_CC_DETAIL_SPARSE_MATRIX_H

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <vector>

namespace enzyme {
namespace detail {
template <class T> class Assembly;

inline void require(bool condition, const char *complaint) {
  if (!condition) {
    std::fprintf(stderr, "<enzyme/sparse>: %s\n", complaint);
    std::abort();
  }
}
} // namespace detail

/// Compressed sparse rows. The columns of each row ascend, and none comes twice.
template <class T> class SparseMatrix {
public:
  using Index = int;

  /// With no entries.
  SparseMatrix(std::size_t rows, std::size_t cols) : cols_(cols), offsets_(fitting(rows) + std::size_t(1)) {
    fitting(cols);
  }

  std::size_t rows() const { return offsets_.size() - 1; }
  std::size_t cols() const { return cols_; }
  /// The entries of row `r` are those from `offsets()[r]` up to `offsets()[r + 1]`.
  const std::vector<Index> &offsets() const { return offsets_; }
  const std::vector<Index> &columns() const { return columns_; }
  const std::vector<T> &values() const { return values_; }

  T operator()(std::size_t row, std::size_t col) const {
    const std::size_t at = find(row, col);
    return at < values_.size() ? values_[at] : T(0);
  }

  /// A view that copies nothing, such as `Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor>>`.
  template <class Map> Map map() const {
    return Map(Index(rows()), Index(cols_), Index(values_.size()), offsets_.data(), columns_.data(), values_.data());
  }

private:
  friend class detail::Assembly<T>;

  static Index fitting(std::size_t count) {
    detail::require(count <= std::size_t(std::numeric_limits<Index>::max()), "the matrix is too large for `int`");
    return Index(count);
  }

  /// The number of entries, if there is no such entry.
  std::size_t find(std::size_t row, std::size_t col) const {
    const auto end = columns_.begin() + offsets_[row + 1];
    const auto at = std::lower_bound(columns_.begin() + offsets_[row], end, Index(col));
    return at != end && *at == Index(col) ? std::size_t(at - columns_.begin()) : columns_.size();
  }

  std::size_t cols_;
  std::vector<Index> offsets_, columns_;
  std::vector<T> values_;
};

namespace detail {

/// Gives a matrix new values. Those that its pattern has no place for wait until the end.
template <class T> class Assembly {
  using Index = typename SparseMatrix<T>::Index;
  struct Entry {
    Index row, col;
    T value;
  };

public:
  explicit Assembly(SparseMatrix<T> &matrix) : matrix_(matrix), cleared_at_(matrix.rows()) {
    std::fill(matrix.values_.begin(), matrix.values_.end(), T(0));
  }

  void add(std::size_t row, std::size_t col, T value) {
    require(row < matrix_.rows(), "the function reaches beyond the end of its inputs or outputs");
    const std::size_t at = matrix_.find(row, col);
    if (at < matrix_.values_.size())
      matrix_.values_[at] += value;
    else
      waiting_.push_back({Index(row), Index(col), value});
  }

  /// Forgets what has been added to the row so far.
  void clear(std::size_t row) {
    require(row < matrix_.rows(), "the function reaches beyond the end of its outputs");
    std::fill(matrix_.values_.begin() + matrix_.offsets_[row], matrix_.values_.begin() + matrix_.offsets_[row + 1],
              T(0));
    cleared_at_[row] = waiting_.size();
  }

  /// Returns whether the pattern has stayed as it was.
  bool finish() {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < waiting_.size(); at++)
      if (at >= cleared_at_[std::size_t(waiting_[at].row)])
        waiting_[kept++] = waiting_[at];
    waiting_.resize(kept);
    if (kept > 0)
      grow();
    return kept == 0;
  }

private:
  void grow() {
    const std::size_t rows = matrix_.rows();
    for (std::size_t row = 0; row < rows; row++)
      for (auto at = std::size_t(matrix_.offsets_[row]); at < std::size_t(matrix_.offsets_[row + 1]); at++)
        waiting_.push_back({Index(row), matrix_.columns_[at], matrix_.values_[at]});

    // A counting sort by row, after which each of `ends` is that of its row.
    std::vector<std::size_t> ends(rows + 1);
    for (const Entry &entry : waiting_)
      ends[std::size_t(entry.row) + 1]++;
    for (std::size_t row = 0; row < rows; row++)
      ends[row + 1] += ends[row];
    std::vector<Entry> sorted(waiting_.size());
    for (const Entry &entry : waiting_)
      sorted[ends[std::size_t(entry.row)]++] = entry;

    matrix_.columns_.clear();
    matrix_.values_.clear();
    for (std::size_t row = 0; row < rows; row++) {
      Entry *const first = sorted.data() + (row ? ends[row - 1] : 0), *const end = sorted.data() + ends[row];
      std::sort(first, end, [](const Entry &left, const Entry &right) { return left.col < right.col; });
      for (const Entry *entry = first; entry != end; entry++) {
        if (entry == first || entry[-1].col != entry->col) {
          matrix_.columns_.push_back(entry->col);
          matrix_.values_.push_back(T(0));
        }
        matrix_.values_.back() += entry->value;
      }
      matrix_.offsets_[row + 1] = SparseMatrix<T>::fitting(matrix_.columns_.size());
    }
  }

  SparseMatrix<T> &matrix_;
  std::vector<Entry> waiting_;
  /// For each row, the first of the waiting entries that may count.
  std::vector<std::size_t> cleared_at_;
};

} // namespace detail
} // namespace enzyme

#endif
