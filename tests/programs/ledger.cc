// The kinds of names and parameters that C++ adds.
#include <string>

#define APART __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")

namespace shop
{
int opened = 3;

struct Counted {
	long serial = 17;
};

class Cart : public Counted
{
      public:
	APART void add(int count)
	{
		items += count;
		USE(this);
	}
	APART void add(const char *name, long price)
	{
		USE(name + price + items);
	}
	APART int operator[](int index) const
	{
		USE(index);
		return items + index;
	}
	int items = 0;
};

template <typename T> APART T largest(T a, T b)
{
	USE(a);
	return a > b ? a : b;
}
inline __attribute__((always_inline)) void stamp(int day)
{
	USE(day);
}
// cppcheck-suppress passedByValue ; that is what is tested
APART void label(std::string text, int copies)
{
	USE(text.size() + copies);
}
APART void inspect(const Cart &cart)
{
	USE(&cart);
}
} // namespace shop

int main(int argc, char **)
{
	shop::Cart cart;

	cart.add(argc + 1);
	cart.add(argc ? "tea" : "", argc + 249);
	USE(cart[argc] + shop::largest(argc, argc + 4) + shop::largest<long>(argc + 8, argc));
	shop::stamp(25);
	shop::label("fragile", argc + 5);
	shop::inspect(cart);
}
