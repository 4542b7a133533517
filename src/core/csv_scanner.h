// CsvFormat's two readers of a record: one for all cases, and a quick one for the usual.
#pragma once

#include "core/csv.h"

#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace restock::core {

class CsvFormat::Scanner {
public:
    Scanner(const CsvFormat &format, std::string_view bytes, bool ends_file, RecordBatch &memory);

    // Stores as many fields as there is room for.
    Scan scan(std::span<Field> fields);

private:
    size_t step(size_t at) const;
    bool at_delimiter(size_t at) const { return bytes_.substr(at).starts_with(dialect_.delimiter); }
    bool at_quote(size_t at) const;
    bool at_line_end(size_t at) const { return at == bytes_.size() || bytes_[at] == newline_; }
    size_t after_blanks(size_t at) const;
    Field read_plain();
    Field read_quoted();
    Field unescape(size_t start, size_t end) const;
    Scan first_line_only() const;

    const CsvDialect &dialect_;
    char newline_;
    bool at_limit_;
    std::string_view bytes_;
    bool ends_file_;
    RecordBatch &memory_;
    size_t at_ = 0;
    Scan scan_;
};

// For a delimiter of one byte. It only ever accepts: a record that it gives up on goes to Scanner.
class CsvFormat::QuickScanner {
public:
    QuickScanner(const CsvFormat &format, std::string_view bytes)
        : delimiter_(format.dialect_.delimiter[0]), newline_(format.newline_),
          quote_(format.dialect_.quote != '\0' ? format.dialect_.quote : newline_),
          null_string_(format.dialect_.null_string), block_(bytes.data()),
          end_(bytes.data() + bytes.size()), marks_(find_marks())
    {
    }

    // Returns the start of the next record, or nullptr. Adds the newlines within quotes to `lines`.
    [[gnu::always_inline]] const char *scan(const char *at, Field *field, int count, int64_t &lines,
                                            RecordBatch &memory)
    {
        for (Field *last = field + count - 1; field != last; field++) {
            const char *mark = next_mark();
            if (*mark == delimiter_) [[likely]] {
                *field = plain(at, mark);
            } else {
                const char *closed = read_quoted(at, mark, *field, lines, memory);
                mark = next_mark();
                if (closed == nullptr || mark != closed || *mark != delimiter_)
                    return nullptr;
            }
            at = mark + 1;
        }

        const char *mark = next_mark();
        if (*mark == newline_ || *mark == delimiter_) [[likely]] {
            const char *end = mark;
            // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no_mark is no newline
            while (*mark == newline_ && end != at && end[-1] == '\r')
                end--;
            *field = plain(at, end);
        } else {
            at = read_quoted(at, mark, *field, lines, memory);
            mark = next_mark();
            if (!adjoins(at, mark))
                return nullptr;
        }
        while (*mark == delimiter_) {
            at = mark + 1;
            mark = next_mark();
            if (!adjoins(at, mark))
                return nullptr;
        }
        return *mark == newline_ ? mark + 1 : nullptr;
    }

private:
    static constexpr ptrdiff_t block_size = 64;
    static_assert(block_size <= read_padding);

    // The mark after the last; no delimiter or quote is a zero.
    static constexpr char no_mark = '\0';

    // A bit for each delimiter, newline and quote of the block.
    [[gnu::always_inline]] uint64_t find_marks() const
    {
        uint64_t marks = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
        for (int i = 0; i < block_size; i += sizeof(__m128i)) {
            const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i *>(block_ + i));
            const __m128i found = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter_)) |
                                  _mm_cmpeq_epi8(bytes, _mm_set1_epi8(newline_)) |
                                  _mm_cmpeq_epi8(bytes, _mm_set1_epi8(quote_));
            marks |= static_cast<uint64_t>(_mm_movemask_epi8(found)) << i;
        }
#else
        for (int i = 0; i < block_size; i++)
            marks |=
                uint64_t{block_[i] == delimiter_ || block_[i] == newline_ || block_[i] == quote_}
                << i;
#endif
        return end_ - block_ < block_size ? marks & ((uint64_t{1} << (end_ - block_)) - 1) : marks;
    }

    [[gnu::always_inline]] const char *next_mark()
    {
        while (marks_ == 0) [[unlikely]] {
            if (end_ - block_ <= block_size)
                return &no_mark;
            block_ += block_size;
            marks_ = find_marks();
        }
        const char *mark = block_ + static_cast<unsigned>(std::countr_zero(marks_));
        marks_ &= marks_ - 1;
        return mark;
    }

    Field plain(const char *start, const char *end) const
    {
        const Field field(start, end - start);
        if (field.size() == null_string_.size() && field == null_string_) [[unlikely]]
            return {};
        return field;
    }

    // Whether nothing comes between, but for the carriage return of a line's end.
    bool adjoins(const char *at, const char *mark) const
    {
        return at != nullptr &&
               // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no_mark is no newline
               (mark == at || (*mark == newline_ && mark == at + 1 && *at == '\r'));
    }

    // Returns the byte after the closing quote, or nullptr.
    [[gnu::always_inline]] const char *read_quoted(const char *start, const char *mark,
                                                   Field &field, int64_t &lines,
                                                   RecordBatch &memory)
    {
        if (mark != start || *mark == newline_)
            return nullptr;
        bool escaped = false;
        for (mark = next_mark(); mark != &no_mark; mark = next_mark()) {
            if (*mark != quote_) {
                lines += static_cast<int64_t>(*mark == newline_);
            } else if (mark[1] == quote_) {
                escaped = true;
                next_mark();
            } else {
                field = {start + 1, static_cast<size_t>(mark - start - 1)};
                if (escaped)
                    field = unescape(field, quote_, memory);
                return mark + 1;
            }
        }
        return nullptr;
    }

    static Field unescape(Field field, char quote, RecordBatch &memory);

    char delimiter_;
    char newline_;
    char quote_;
    std::string_view null_string_;
    const char *block_;
    const char *end_;
    uint64_t marks_;
};

} // namespace restock::core
