version: 1
workflows:
  - name: checkout
    assets: [shop.orders]
    steps:
      - name: pay
        request: {method: POST, path: /checkout, json: {quantity: 2}}
        extract: {order: id}
        next:
          - {when: "status == 'paid'", goto: read}
      - name: read
        request: {method: GET, path: "/orders/{order}"}
