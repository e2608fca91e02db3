// Spends its time under a template's method, in functions that only this file can call.
#include <string>

#include "spin.h"

namespace
{
struct Stone {
	__attribute__((always_inline)) void turn()
	{
		SPIN_MS(150);
	}
};
} // namespace

namespace mill
{
template <typename Grain> struct Wheel {
	__attribute__((always_inline)) void push(int)
	{
		Stone().turn();
	}

	KEEP void grind(const Grain &)
	{
		push(1);
	}
};
} // namespace mill

int main()
{
	mill::Wheel<std::string>().grind("rye");
}
