/* Ships three parcels, for scripts that read members, globals and return values. */
struct parcel {
	int weight;
	unsigned fragile : 1;
	const char *label;
	struct parcel *next;
};

int shipped = 40;

__attribute__((noipa)) int ship(struct parcel *parcel, long price)
{
	shipped++;
	return parcel->weight + (int)price;
}

int main(void)
{
	/* On the stack, since a handler cannot read a page that has not been touched. */
	char label[] = "box";
	struct parcel last = { 9, 0, label, 0 };

	for (int i = 1; i <= 3; i++)
		ship(&(struct parcel){ i, i == 2, label, &last }, 100 * i);
	return 0;
}
